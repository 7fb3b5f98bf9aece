"""Files that other programs wrote. The `produced_*` exports hold the same 8 VMs on one day."""

import numpy as np
import pandas as pd
import pytest

from qosdx.core.errors import InputError
from qosdx.formats.series import read_series
from qosdx.formats.table import read_table

# Grafana's formatted values have three significant digits.
FORMATTED = 0.005


@pytest.fixture
def export(data):
    return lambda name, **options: read_series([data / "exports" / name], **options)


@pytest.fixture(scope="module")
def eight_vms(data):
    """The plainest export, as pandas reads it."""
    frame = pd.read_csv(data / "exports/grafana/produced_raw_epoch_ms.csv", index_col="Time")
    frame.index = (frame.index - frame.index[0]) / 1000
    return frame.rename(columns=lambda name: name.removesuffix(":9100")).reindex(
        np.arange(288) * 300.0
    )


@pytest.mark.parametrize(
    ("name", "tolerance", "shape"),
    [
        ("grafana/produced_raw_epoch_ms.csv", 1e-12, (288, 8)),
        ("grafana/produced_formatted_percent.csv", FORMATTED, (288, 8)),
        ("grafana/produced_excel_sep_semicolon.csv", FORMATTED, (288, 8)),
        ("grafana/produced_excel_utf16_tab.csv", FORMATTED, (288, 8)),
        ("grafana/produced_excel_sep_labels_nan.csv", FORMATTED, (288, 7)),
        ("grafana/produced_dst_fallback_amsterdam.csv", FORMATTED, (288, 8)),
        ("prometheus/produced_range_gaps.json", 1e-12, (288, 8)),
        ("prometheus/produced_range_nan.json", 1e-12, (288, 7)),
        ("prometheus/produced_range_fractional_time.json", 1e-12, (13, 8)),
        ("cloudwatch/produced_get_metric_data_epoch.json", 1e-12, (288, 8)),
        ("cloudwatch/produced_get_metric_data_iso.json", 1e-12, (288, 8)),
    ],
)
def test_exports_of_the_same_vms_agree(export, eight_vms, name, tolerance, shape):
    values = export(name).values.rename(columns=lambda name: name.removesuffix(":9100"))
    assert values.shape == shape
    np.testing.assert_allclose(values, eight_vms.loc[values.index, values.columns], rtol=tolerance)


def test_raw_samples_agree_with_what_prometheus_reports_at_the_next_step(export, eight_vms):
    values = export("long/produced_long.csv").values
    np.testing.assert_allclose(values[eight_vms.columns].iloc[:-1], eight_vms.iloc[1:], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("error_too_many_points", "exceeded maximum resolution"),
        ("instant_vector", "query_range"),
        ("range_empty", "matched nothing"),
    ],
)
def test_responses_without_series_are_explained(export, name, message):
    with pytest.raises(InputError, match=message):
        export(f"prometheus/produced_{name}.json")


@pytest.mark.parametrize(
    "name", ["de_locale", "localtime", "two_sections", "uALL_percpu_comment", "u_restart"]
)
def test_every_sadf_spelling_gives_the_same_busy_share(export, data, name):
    lines = (data / "exports/sadf/produced_epoch.csv").read_text().splitlines()
    rows = [line.split(";") for line in lines]
    busy = [100 - float(row[9]) for row in rows if row[3] == "-1"]
    for read in (export(f"sadf/produced_{name}.csv"), export("sadf/produced_epoch.csv")):
        assert (read.step_s, list(read.values["vm"])) == (2, pytest.approx(busy))


def test_bitbrains_files_agree_with_the_exports_made_from_them(export, eight_vms):
    read = export("bitbrains")
    assert (read.metric, list(read.values)) == ("CPU usage [%]", ["1", "9", "82", "88", "127"])
    # Row 311 is the last sample before midnight; the day's first gap comes later than noon.
    np.testing.assert_allclose(read.values["9"].iloc[311:455], eight_vms["vm009"].iloc[:144])


def test_google_days_land_where_the_whole_trace_has_them(export, data):
    loads = export("google2011").values["vm_1329653148"].to_numpy()
    whole = pd.read_csv(data / "traces/google2011_10d_49.csv.gz")["job1329653148"].to_numpy()
    days = np.isin(np.arange(2880) // 288, [0, 1, 9])
    np.testing.assert_allclose(loads[days], whole[days])
    assert np.isnan(loads[~days]).all()


def test_planetlab_files_are_a_server_each(export, data):
    values = export("planetlab").values
    assert values.shape == (288, 4)
    for path in (data / "exports/planetlab/20110303").iterdir():
        np.testing.assert_array_equal(values[path.name], np.loadtxt(path))


def test_nab_series_out_of_phase_keep_every_sample(export, data):
    values = export("nab").values
    assert values.shape == (4033, 4)
    for path in (data / "exports/nab").glob("*cpu*"):
        np.testing.assert_allclose(values[path.stem].dropna(), pd.read_csv(path)["value"])


def test_an_hour_stamped_with_one_time_is_averaged_and_not_closed_up(export):
    read = export("nab", metric="network")
    assert (len(read.values), read.values.isna().sum().sum()) == (4730, 12)
    assert "Averaged 13 samples" in " ".join(read.notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "azure2017_28d_50.csv.gz",
        "bitbrains_rnd_aug_150.csv.gz",
        "bitbrains_rnd_week_50.csv",
        "google2011_10d_49.csv.gz",
        "planetlab_20110303_526.csv.gz",
    ],
)
def test_traces_keep_every_value_that_pandas_reads(data, name):
    read = read_series([data / "traces" / name])
    peer = pd.read_csv(data / "traces" / name, index_col="time")
    assert (read.step_s, list(read.values)) == (300, list(peer))
    np.testing.assert_allclose(read.values.where(peer.notna().to_numpy()), peer, rtol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["nezha_train.csv", "petshop_train.csv"])
def test_fault_tables_match_pandas(data, name):
    peer = pd.read_csv(data / "faults" / name)
    read = read_table(data / "faults" / name).reset_index(drop=True)
    pd.testing.assert_frame_equal(read, peer, check_dtype=False, rtol=1e-12)

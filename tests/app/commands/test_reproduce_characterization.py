from importlib.resources import files

import pytest

from qosdx.characterization.paper.claims import CHANGE_DAY
from qosdx.scenarios import load_scenario


@pytest.fixture
def three_days(tmp_path, monkeypatch):
    """The bundled scenario, cut to three days with the new application on the last."""
    text = files("qosdx.scenarios").joinpath("bundled/datacenter.toml").read_text(encoding="utf-8")
    short = tmp_path / "short.toml"
    short.write_text(text.replace('"22d"', '"3d"').replace(f'"{CHANGE_DAY - 1}d"', '"2d"'))
    monkeypatch.setattr("qosdx.scenarios.load_scenario", lambda _: load_scenario(short))
    monkeypatch.setattr("qosdx.characterization.paper.claims.CHANGE_DAY", 3)
    monkeypatch.setattr("qosdx.characterization.paper.claims._WEEK_S", 2 * 86_400)
    monkeypatch.setattr("qosdx.characterization.paper.cost.SIZES", (10, 20))


def test_the_simulated_data_centre_gives_the_classes_and_the_change_built_into_it(
    qosdx, tmp_path, three_days, svg_only
):
    found = qosdx("reproduce", "characterization", "--json", "--out", tmp_path / "out").json
    ours, printed = found["readings"]["ours"], found["readings"]["printed"]
    built = {"deterministic": 17, "random": 13, "negligible": 20}
    assert ours["classes"] == pytest.approx(built, abs=1)
    assert ours["signalled_days"] == [3]
    assert printed["agreement_pct"] < ours["agreement_pct"]
    assert len({row["autocorrelation"] for row in found["cost"]}) == 3
    assert all(row["filtered_ms"] > row["per_server_ms"] for row in found["cost"])
    assert [row["shortest_period_min"] for row in found["filtered_baseline"]] == [30, 60, 120]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(claim["claim"] in page for claim in found["claims"])

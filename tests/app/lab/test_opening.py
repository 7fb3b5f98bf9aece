import tomllib

import pytest
import tomli_w

from qosdx import InputError
from qosdx.lab import limits, opening
from qosdx.lab.setups import MANAGERS, Setup
from qosdx.scenarios.files.overrides import set_key
from qosdx.scenarios.files.scenario import bundled_names, bundled_text

TEXT = bundled_text("first-look")


def changed(settings):
    data = tomllib.loads(TEXT)
    for key, value in settings.items():
        set_key(data, key, value)
    return tomli_w.dumps(data).encode()


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_scenario_fits_the_lab_with_every_control_changed(name):
    base = opening.bundled(name)
    assert Setup.of(base).manager in MANAGERS
    setup = Setup(base, "heuristic", load_pct=150, scheduler="rm", monitors="plain", noise_pct=20)
    file = setup.inputs().scenario.file
    assert {table.scheduler for table in file.node_tables} == {"rm"}
    assert [w.scale for w in file.workloads] == pytest.approx(
        [1.5 * w.scale for w in base.file.workloads]
    )
    assert (file.monitors.detail, file.monitors.noise) == ("plain", 0.2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_upload_is_read_as_people_save_it(encoding):
    text = TEXT.replace("audio", "t\u00f6ne").replace("\n", "\r\n")
    assert opening.uploaded(text.encode(encoding), "a.toml").file.tasks[2].name == "t\u00f6ne"


@pytest.mark.parametrize(
    "table", ["[workload]", '[[tasks]]\nname="x"\nperiod="1s"\nwcet="1ms"\n[tasks.workload]']
)
def test_an_upload_cannot_have_a_file_read(table, write):
    secret = write("time,x\n0,1\n1,2\n")
    messages = set()
    for path in secret, secret.with_name("absent.csv"):
        with pytest.raises(InputError, match=r"line \d+: this names a trace") as refusal:
            opening.uploaded(f"{TEXT}\n{table}\ntrace = '{path}'".encode(), "a.toml")
        messages.add(str(refusal.value))
    assert len(messages) == 1  # nor does it learn whether the file exists


def test_a_page_can_name_no_module_and_no_path(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such choice"):
        opening.uploaded(TEXT.replace('"blind" ', '"this:Manager" ').encode(), "a.toml")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(TEXT)
    with pytest.raises(InputError, match="not a bundled scenario"):
        opening.bundled("mine.toml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster.nodes": 63}, "65 nodes, and the lab takes 64"),
        ({"tasks.audio.count": 398}, "401 tasks"),
        ({"duration": "3h"}, "10,800 monitor periods"),
        ({"tasks.audio.period": "1us", "tasks.audio.wcet": "1ns"}, "jobs between readings"),
        ({"faults.every": "10ms"}, "6,001 faults"),
        ({"workload.drift": 0.1, "workload.update": "10us"}, "changes of input"),
        ({"tasks.audio.count": 10**6, "limits.tasks": 10**9, "duration": "1ms"}, "1,000,003 tasks"),
    ],
)
def test_a_run_past_a_limit_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        opening.uploaded(changed(settings), "a.toml")


def test_an_upload_past_the_limit_is_refused():
    with pytest.raises(InputError, match="256 kB at most"):
        opening.uploaded(TEXT.encode().ljust(limits.UPLOAD_BYTES + 1), "a.toml")

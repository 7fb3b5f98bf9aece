"""Methods on series in a run: what they are shown, and what the manager makes of their answers."""

import numpy as np
import pytest
from made_incidents import Says

import qosdx
from examples.locator import WorkOrSpin

STATEFUL = {
    "manager.diagnose": "suspects",
    "manager.diagnosis_delay": "0s",
    "actions.max_replicas": 1,
}


def runaway(settings=None):
    return qosdx.load_scenario("fault-runaway", STATEFUL | (settings or {}))


def managed(model, settings=None, **more):
    return qosdx.run(runaway(settings), manager="diagnosed", model=model, **more)


def restarts_s(result):
    return result.actions.query("action == 'restart'")["time_s"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("diagnose", ["suspects", "alarms"])
def test_without_a_cause_the_manager_guesses_as_blind_does(diagnose):
    settings = {"manager.diagnose": diagnose}
    blind = qosdx.run(runaway(settings), manager="blind")
    assert restarts_s(blind)
    assert managed(Says(1.0), settings).actions.equals(blind.actions)


@pytest.mark.slow
def test_the_ranking_and_the_causes_decide_whether_a_task_is_restarted():
    settings = {"monitors.detail": "plain", "manager.restart_chance": 1.0, "actions.restart": "5s"}
    [ill] = qosdx.run(runaway(), manager="none").incidents["target"]
    first, last = (
        Says(lambda names, s=sign: {n: s * (n == ill) for n in names}) for sign in (1, -1)
    )
    soon = restarts_s(managed(first, settings))[0]
    assert restarts_s(managed(Says({"runaway": 1}), settings))[0] == soon
    for clearing in last, Says({"surge": 1}):
        assert min(restarts_s(managed(clearing, settings)), default=np.inf) > soon + 5


class Listens:
    heard: list  # Copies of the locator share this list, since it belongs to the class.

    def rank(self, series, start):
        self.heard.append((series, start))
        return {}


def test_it_is_shown_the_monitors_readings_and_when_the_manager_noticed():
    Listens.heard = []
    settings = {"monitors.detail": "plain", "monitors.noise": 0.1, "monitors.delay": "300ms"}
    result = managed(Listens(), settings, readings=True)
    [fault] = result.incidents.itertuples()
    series, start = next(each for each in Listens.heard if each[1] > fault.start_s)
    assert fault.start_s < start <= series.index[-1]
    names = {column.rpartition(":")[0] for column in series}
    assert names == {*result.tasks["task"], *result.nodes["node"], "cluster"}
    assert not [column for column in series if column.endswith(("input", "job_cpu_pct"))]

    readings = result.readings.set_index("time_s")
    of_task = readings[readings["task"] == fault.target].loc[series.index]
    of_node = readings[(readings["task"] == "") & (readings["node"] == fault.node)]
    assert np.allclose(series[f"{fault.target}:cpu_pct"], of_task["cpu_pct"], atol=1e-4)
    assert np.allclose(series[f"{fault.target}:memory_mb"], of_task["memory_mb"], atol=1e-4)
    for column in f"{fault.node}:cpu_pct", f"{fault.target}:host_cpu_pct":
        assert np.allclose(series[column], of_node["cpu_pct"][series.index], atol=1e-4)


def test_an_unknown_cause_gets_a_warning_and_a_failure_names_its_place():
    with pytest.warns(UserWarning, match="'runway'.*Did you mean 'runaway'"):
        managed(Says({"runway": 1}))
    with pytest.raises(qosdx.InputError, match=r"Says\.rank failed \(ZeroDivisionError"):
        managed(Says(lambda names: 1 / 0))


@pytest.mark.slow
def test_only_one_fault_begins_in_an_incident_and_its_series_show_it():
    causes = ["runaway", "crash", "congested_link", "global_surge"]
    settings = {"faults.causes": causes, "faults.ramp_share": 0, "manager.dry_run": True}
    scenario = qosdx.load_scenario("air-defence", settings | {"faults.every": "100h"})
    metrics = ["cpu_pct", "heartbeat", "latency_ms", "cpu_pct"]
    for incident, metric in zip(qosdx.generate_incidents(scenario, 4), metrics, strict=True):
        shown = incident.series[f"{incident.target}:{metric}"]
        before, after = shown[: incident.start], shown[incident.start + 1 :]
        assert (len(before), len(shown)) == (30, 50)
        assert after.max() == 0 if metric == "heartbeat" else after.mean() > 1.1 * before.mean()


def test_a_task_and_a_node_of_one_name_are_two_targets():
    keys = {"nodes": [{"name": "cluster"}], "faults": {"causes": ["cpu_hog"]}, "duration": "9s"}
    tasks = [{"name": "cluster", "period": "100ms", "wcet": "10ms"}]
    [incident] = qosdx.generate_incidents(
        qosdx.load_scenario(keys | {"format": 1, "tasks": tasks}), 1
    )
    assert incident.series.columns.is_unique
    assert incident.target == "cluster (node)"


@pytest.mark.slow
def test_the_example_tells_a_runaway_from_a_surge_by_the_probe():
    for cause in "runaway", "surge":
        settings = STATEFUL | {"monitors.detail": "plain", "actions.restart": "10s"}
        scenario = qosdx.load_scenario(f"fault-{cause}", settings)
        result = qosdx.run(scenario, manager="diagnosed", model=WorkOrSpin())
        assert result.incidents["diagnosis"].tolist() == [cause]

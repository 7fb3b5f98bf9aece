import pytest

from qosdx import InputError, Simulation, generate, load_scenario
from qosdx.diagnosis import train
from qosdx.diagnosis.model import nearest_cases
from qosdx.glossary import in_plain_words, signs_in, support_in
from qosdx.scenarios.onlooker import jobs_between
from qosdx.scenarios.results.run_folder import Recipe

EXACT = {"monitors.noise": 0}


def first_alarm(scenario, until="18s", kinds=("misses", "overload"), **options):
    simulation = Simulation(scenario, evidence=True, **options)
    simulation.run_until(until)
    alarms = simulation.alarms()
    alarm = alarms[alarms["kind"].isin(kinds)].iloc[0]
    return alarm, simulation.explain(int(alarm["alarm"]))


@pytest.mark.parametrize(("speed", "cores"), [(1, 1), (2, 1), (1, 2)])
def test_the_readings_are_those_of_the_alarm_and_not_of_now(speed, cores):
    hardware = {"nodes.*.speed": speed, "nodes.*.cores": cores, "faults.script.1.size": 5}
    _, explained = first_alarm(load_scenario("first-look", EXACT | hardware))
    seen = explained.tasks.set_index("task")
    assert seen["declared_cpu_pct"].to_dict() == pytest.approx(
        {"control": 20 / speed / cores, "video": 50 / speed / cores}
    )
    assert seen["input"].to_dict() == pytest.approx({"control": 1, "video": 5})
    assert seen["cpu_pct"].sum() == pytest.approx(100 if cores == 1 else 60, abs=1)


def test_plain_monitors_show_no_richer_channel():
    _, explained = first_alarm(load_scenario("first-look", {"monitors.detail": "plain"}))
    assert explained.tasks[["input", "item_cost", "job_cpu_pct"]].isna().all(axis=None)


def test_the_candidates_are_the_planners_and_it_chose_the_best():
    alarm, explained = first_alarm(load_scenario("fault-runaway"), "23s", manager="oracle")
    candidates = explained.candidates
    assert len(candidates) == alarm["candidates"]
    assert (
        candidates["action"][candidates["chosen"]].tolist() == ["restart t1"] == [alarm["actions"]]
    )
    assert candidates["gain"][0] == candidates["gain"].max() > 0
    assert explained.verdicts[0].probabilities == {"runaway": 1}


def test_a_chains_alarm_shows_its_stages_and_the_slow_link():
    scenario = load_scenario("fault-congested-link")
    kinds = "chain_late", "chain_forecast"
    _, explained = first_alarm(scenario, "40s", kinds, manager="oracle")
    assert set(explained.tasks["task"]) == set(scenario.file.chains[0].stages)
    slowest = explained.links.loc[explained.links["delay_ms"].idxmax(), "link"]
    assert slowest == explained.verdicts[0].target == scenario.file.faults.script[0].target


@pytest.mark.slow
def test_a_models_probabilities_and_nearest_cases_agree_with_its_diagnosis(compiled):
    scenario = load_scenario("first-look", {"faults.causes": ["surge", "cpu_hog"]})
    model = train(generate(scenario, 8), "knn")
    alarm, explained = first_alarm(scenario, manager="diagnosed", model=model)
    [verdict] = explained.verdicts
    assert verdict.probabilities["surge"] == pytest.approx(alarm["confidence"])
    assert sum(verdict.probabilities.values()) == pytest.approx(1)
    causes, distances = zip(*nearest_cases(model, verdict.features), strict=True)
    assert verdict.reason.startswith(f"{causes.count('surge')} of the {len(causes)} nearest")
    assert list(distances) == sorted(distances)


def test_a_path_through_a_tree_is_told_test_by_test():
    reason = "node_silent = 0 <= 0.5 and part_spin = 1 > 0.4 (5 of 1,006 such labelled cases)"
    assert signs_in(reason) == [
        ("the node is silent", "no", ""),
        ("the part due to CPU outside jobs", "1", "above 0.4"),
    ]
    assert support_in(reason) == (5, 1006)


def test_a_knns_reason_tells_this_case_from_the_closest_one():
    reason = "the closest surge (episode 0-3) had is_task = 1 (here 1), task_excess = 2.5 (here 3)"
    assert signs_in(reason)[1] == ("its excess CPU over its top level's", "3", "2.5")
    assert in_plain_words(reason) == (
        "the closest surge (episode 0-3) is alike: it is a task (yes here, yes there), "
        "its excess CPU over its top level's (3 here, 2.5 there)"
    )


def test_without_evidence_or_such_an_alarm_there_is_no_explanation():
    scenario = load_scenario("first-look")
    with pytest.raises(InputError, match="evidence=True"):
        Simulation(scenario).explain(0)
    with pytest.raises(InputError, match="no alarm 0"):
        Simulation(scenario, evidence=True).explain(0)


def test_a_window_alone_has_the_slices_of_the_whole_run():
    scenario, window = load_scenario("first-look"), ("15s", "16s")
    whole = Simulation(scenario, trace=window).finish()
    assert jobs_between(Recipe(scenario, 0, "blind"), window)["slices"].equals(whole.slices)

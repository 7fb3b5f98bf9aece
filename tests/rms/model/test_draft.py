"""What the manager's model predicts, held against theory and against the simulator."""

import numpy as np
import pytest
from builders import LEVELS, fault, repository_at, scenario, task, worked_example
from chain_builders import pipeline

from qosdx import run
from qosdx.core.compiling import view
from qosdx.rms import Action
from qosdx.rms.model.draft import Draft
from qosdx.rms.model.trust import learn, trusted, untested


def surveyed(built, time="3s", looks_ahead=False):
    draft = Draft(repository_at(time, built), looks_ahead)
    draft.survey()
    return draft


def on_one_node(scheduler, tasks):
    return scenario(tasks, "60s", [{"name": "n", "scheduler": scheduler}])


def predicted_and_true_loss(built):
    """Return both as shares of the best utility."""
    return surveyed(built).lost_share(), run(built).totals["utility_lost_pct"] / 100


def test_a_nodes_load_is_the_declared_one_times_the_measured_work():
    draft = surveyed(worked_example([fault("surge", "a", size=2.5)]), "13.5s")
    assert (draft.cpu(0), draft.cpu_of(0, 0), draft.memory(0)) == pytest.approx((0.7, 0.5, 0.2))


def test_a_replica_takes_56_percent_of_the_work():
    draft = surveyed(worked_example(), looks_ahead=True)
    draft.apply(Action("replicate", 0, target=1))
    assert (draft.cpu(0), draft.cpu(1)) == pytest.approx((0.2 + 0.112, 0.2 + 0.112))


def test_slowness_stays_with_the_node():
    draft = surveyed(worked_example([fault("throttle", "n1", size=0.5)]), "13.5s")
    assert draft.cpu(0) == pytest.approx(0.8)
    draft = surveyed(worked_example([fault("throttle", "n1", size=0.5)]), "13.5s", looks_ahead=True)
    draft.apply(Action("migrate", 0, 0, 1))
    assert (draft.cpu(0), draft.cpu(1)) == pytest.approx((0.4, 0.4))


@pytest.mark.parametrize("load", [0.8, 1.1, 1.3, 1.6])
def test_the_loss_of_an_overload_under_edf_is_near_the_simulators(load):
    periods_ms = 53, 71, 97, 131, 173, 229
    cost = {"spread": 0.1}
    tasks = [task(f"t{ms}", f"{ms}ms", f"{ms * load / 6:.2f}ms", cost=cost) for ms in periods_ms]
    predicted, true = predicted_and_true_loss(on_one_node("edf", tasks))
    assert predicted == pytest.approx(true, abs=0.07)


def test_under_fixed_priorities_only_the_lowest_task_is_lost():
    tasks = [task(f"p{rank}", wcet="30ms", priority=rank) for rank in (1, 2)]
    tasks.append(task("p0", wcet="90ms"))
    predicted, true = predicted_and_true_loss(on_one_node("fp", tasks))
    assert true == pytest.approx(1 / 3)
    assert predicted == pytest.approx(true, abs=0.07)


def test_under_fifo_a_long_job_makes_short_ones_late_on_a_node_with_room():
    tasks = [task("long", "503ms", "200ms"), task("short", "20ms", "2ms")]
    assert predicted_and_true_loss(on_one_node("edf", tasks)) == (0, 0)
    predicted, true = predicted_and_true_loss(on_one_node("fifo", tasks))
    assert true > 0.15
    assert predicted == pytest.approx(true, abs=0.15)


def test_a_trial_leaves_the_draft_as_it_was_and_foretells_what_the_change_gains():
    tasks = [task(count=5, levels=LEVELS, node="n1")]
    draft = surveyed(scenario(tasks, "10s", 2), looks_ahead=True)
    draft.fit(np.ones(2, bool))
    before = draft.lost_share(), [draft.level(each) for each in range(5)]
    gain = draft.trial(0, (1,), draft.load(0)).gain
    assert (draft.lost_share(), [draft.level(each) for each in range(5)]) == before
    draft.apply(Action("migrate", 0, 0, 1))
    assert gain == pytest.approx(5 * (before[0] - draft.lost_share()))
    assert gain > 0.4


def test_the_level_of_a_stage_that_waits_counts_for_its_chain_at_once():
    """Otherwise its gain would turn up in another task's trial, and the search could cycle."""
    late = {"tasks.filter.wcet": None, "tasks.filter.levels": LEVELS}
    known = repository_at("3s", pipeline(late))
    known.allocation.place(1, 2, (), time_ns=0)
    draft = Draft(known, looks_ahead=False)
    draft.survey()
    at_the_top = draft.rows.chains[0].value
    draft.pin(1, 0)
    assert draft.rows.chains[0].value == pytest.approx(at_the_top / 2)
    assert at_the_top > 0


def test_an_ailing_task_is_taken_to_spin_as_far_as_that_is_believed():
    built = worked_example([fault("surge", "a", size=3)], **{"monitors.detail": "plain"})
    known = repository_at("13.5s", built)
    for chance in 0, 0.25, 1:
        known.beliefs.spin_chance[0] = chance
        draft = Draft(known, looks_ahead=False)
        draft.survey()
        assert draft.load(0).spin_cpu == pytest.approx(chance * 0.4, abs=0.03)
        assert draft.cpu(0) == pytest.approx(0.8, abs=0.02)


def trust_after(*readings):
    trust = view(untested(1))[0]
    for predicted, measured in readings:
        learn(trust, predicted, measured, 0.0)
    return trust


@pytest.mark.parametrize("share", [0, 0.5, 1, 2])
def test_trust_follows_the_share_of_the_predicted_loss_that_comes(share):
    trust = trust_after(*[(0.2, 0.2 * share), (0.1, 0.1 * share)] * 10)
    assert trusted(trust, 0.1) == pytest.approx(0.1 * share, abs=0.02)


def test_misses_that_go_on_whatever_is_predicted_are_not_worth_avoiding():
    trust = trust_after(*[(0.2, 0.1), (0.0, 0.1)] * 30)
    assert trusted(trust, 0.15) < 0.15 / 5


def test_a_prediction_beyond_those_tried_counts_in_full():
    trust = trust_after(*[(0.05, 0.0)] * 20)
    assert trusted(trust, 0.5) == pytest.approx(0.45, abs=0.01)

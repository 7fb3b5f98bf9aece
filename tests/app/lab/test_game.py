"""A round of the game: its questions, its news, its help and its probes."""

from dataclasses import replace

import pytest
from builders import fault

from qosdx import InputError, run
from qosdx.lab import opening
from qosdx.lab.game.advice import remark
from qosdx.lab.game.play import Feedback, Game
from qosdx.lab.game.probing import probe
from qosdx.lab.game.rounds import new_round
from qosdx.lab.orders import Order
from qosdx.lab.recording import FaultSpan, Recording
from qosdx.lab.session import Session
from qosdx.lab.setups import YOU, Setup

pytestmark = pytest.mark.usefixtures("compiled")


def round_of(name, seed, is_helped=True, **changes):
    return new_round(replace(Setup.of(opening.bundled(name)), **changes), seed, is_helped=is_helped)


def scripted(*faults, is_helped=False, **changes):
    base = opening.bundled("classroom").with_settings(
        {"faults.every": None, "faults.script": list(faults)}
    )
    return Setup(base, YOU, is_helped=is_helped, **changes)


def played(setup, named="crash"):
    """Return the run, the game and all its pauses, for a student who never acts."""
    recording, stops = Recording(setup, 1), []
    game = Game(recording)
    while not recording.result:
        recording.step()
        game.update()
        while game.waiting:
            stops.append((recording.last, game.waiting[0]))
            game.answer(named) if game.puzzle else game.go_on()
    return recording, game, stops


def until_asked(setup):
    tab = Session(setup.base)
    tab.start(setup)
    while not tab.game.waiting:
        tab.step()
    return tab


@pytest.mark.slow
def test_a_student_who_does_nothing_and_has_no_help_scores_as_no_manager():
    setup = round_of("classroom", 8, is_helped=False)
    recording, game, _ = played(setup)
    unmanaged = run(replace(setup, manager="none").inputs().scenario, seed=8).totals
    for key in "utility_lost_pct", "deadline_misses", "actions":
        assert recording.result.totals[key] == unmanaged[key]
    assert [(each.cause, each.is_right) for each in game.answers] == [
        ("surge", False),
        ("crash", True),
    ]


@pytest.mark.slow
def test_the_help_only_sets_levels_and_the_download_repeats_it():
    recording, *_ = played(round_of("classroom", 8))
    assert set(recording.result.actions["action"]) == {"lower_qos", "raise_qos"}
    assert run(recording.inputs().scenario, seed=8).totals == recording.result.totals


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reference", "confusable-plain", "air-defence"])
def test_a_round_on_a_long_scenario_has_up_to_ten_questions_and_eight_faults(name):
    recording, game, _ = played(round_of(name, 1, is_helped=False))
    assert len(recording.faults) == 8
    assert 5 <= len(game.answers) <= 10


@pytest.mark.slow
def test_a_fault_that_has_just_ended_is_not_asked_about_as_no_fault():
    recording, game, _ = played(scripted(fault("surge", "camera", size=6, duration="0.9s")))
    alarm = recording.alarms[0]
    assert (alarm["time_s"], alarm["kind"], alarm["cause"]) == (11, "misses", "healthy")
    assert game.answers == []


@pytest.mark.slow
def test_the_student_is_told_the_truth_and_later_that_the_fault_has_ended():
    _, _, stops = played(scripted(fault("surge", "camera", size=5, duration="20.5s")))
    assert [(step, type(stop)) for step, stop in stops[1:]] == [(11, Feedback), (31, FaultSpan)]


def test_only_faults_that_an_answer_has_revealed_are_shown():
    tab = until_asked(scripted(fault("surge", "camera", size=5), fault("memory_leak", "logger")))
    assert tab.known_faults() == []
    tab.game.answer("throttle")
    assert list(map(str, tab.known_faults())) == ["surge on camera"]


@pytest.mark.parametrize(
    ("monitors", "named", "is_right"),
    [
        ("rich", "surge", True),
        ("rich", "memory_leak", True),
        ("rich", "heavy_input", False),
        ("plain", "heavy_input", True),
        ("plain", "runaway", False),
    ],
)
def test_any_fault_on_the_node_is_right_and_so_is_one_that_looks_the_same(
    monitors, named, is_right
):
    faults = fault("surge", "camera", size=5), fault("memory_leak", "map", at="5s")
    tab = until_asked(scripted(*faults, monitors=monitors))
    tab.game.answer(named)
    assert tab.game.right == is_right


@pytest.mark.slow
def test_a_scenario_that_is_named_after_its_fault_gets_another_that_does_harm():
    causes = set()
    for seed in range(6):
        _, game, _ = played(round_of("fault-surge", seed))
        causes.add(game.answers[0].cause)
    assert len(causes) >= 3
    assert "healthy" not in causes


@pytest.mark.parametrize("is_helped", [False, True])
@pytest.mark.parametrize(("cause", "at_level_1"), [("surge", 50), ("runaway", 102.5)])
def test_a_probe_tells_work_from_a_spinning_thread(cause, at_level_1, is_helped):
    # At its levels camera needs 12.5% and 30%. Either fault adds 90% to the latter.
    setup = scripted(
        fault(cause, "camera", size={"surge": 4, "runaway": 3}[cause]), is_helped=is_helped
    )
    setup = replace(setup, base=setup.base.with_settings({"workload.drift": 0}))
    tab = until_asked(setup)
    tab.probe("camera")
    [said] = tab.game.puzzle.probes
    assert f"120% CPU at level 3, and for {at_level_1:.0f}% at level 1" in said
    assert "work would give about 50%, and a spinning thread about 102%" in said
    assert is_helped or tab.recording.onlooker.ordered_level("camera") == 3


def test_the_help_leaves_a_probed_level_alone_and_then_sets_it_back():
    recording = Recording(scripted(is_helped=True), 1)
    recording.step()
    assert "too little excess" in probe(recording, "lidar", recording.step)
    for _ in range(6):
        recording.step()
    levels = [frame.places["lidar"].level for frame in recording.frames]
    assert (levels[1:4], levels[-1]) == ([3, 1, 1], 3)
    with pytest.raises(InputError, match="only one level"):
        probe(recording, "brakes", recording.step)


def test_the_feedback_says_whether_a_restart_ends_the_fault():
    kinds, faults = Recording(scripted(), 1).kinds, [FaultSpan("runaway", "map", 0)]
    orders = Order("restart", "map"), Order("restart", "camera"), Order("migrate", "map", "a", "b")
    assert [remark(order, faults, kinds) for order in orders] == [
        "it ends the fault",
        "it ends no fault",
        "the fault stays in the task",
    ]

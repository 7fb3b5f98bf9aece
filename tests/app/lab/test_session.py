import socket
from dataclasses import replace

import pytest

from qosdx import InputError, load_scenario, run
from qosdx.lab import limits, opening, session
from qosdx.lab.game import Game
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session, Sessions
from qosdx.lab.setups import YOU, FieldError, Setup, whole

pytestmark = pytest.mark.usefixtures("compiled")
FIRST = opening.bundled("first-look")


def steps(subject, count):
    for _ in range(count):
        subject.step()
    return subject


@pytest.mark.parametrize("name", ["first-look", "dhall", "fault-lossy-link", "radar", "classroom"])
def test_stepping_gives_the_totals_of_qosdx_run(name):
    recording = Recording(Setup.of(opening.bundled(name)), 1)
    assert steps(recording, recording.steps).result.totals == run(load_scenario(name)).totals


def test_a_frame_shows_the_cluster_of_its_time():
    frames = steps(Recording(Setup(FIRST, "blind"), 1), 20).frames
    assert [round(frames[at].loads_pct[0, 0]) for at in (14, 16, 18)] == [70, 170, 45]
    assert [frames[at].late for at in (15, 16, 18)] == [set(), {"control", "video"}, set()]
    assert [frames[at].places["video"].level for at in (15, 18)] == [3, 1]


def test_it_plays_at_its_speed_and_through_the_past_without_simulating(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(session.time, "monotonic", lambda: now_s[0])
    tab = Session(FIRST)
    tab.speed = 10

    def play(seconds):
        tab.play()
        for _ in range(4 * seconds):
            now_s[0] += 0.25
            tab.tick(budget_s=1)

    play(2)
    assert tab.cursor == 21  # one step comes at once
    tab.look_at(3)
    play(1)
    assert (tab.cursor, tab.recording.last) == (14, 21)
    play(9)
    assert (tab.cursor, tab.is_playing, tab.can_step) == (60, False, False)


def test_the_next_run_can_meet_the_faults_injected_into_the_last():
    tab = steps(Session(FIRST), 5)
    tab.recording.inject("crash", "right", 1, 4)
    tab.recording.set_level("video", 1)
    steps(tab, 2).start(Setup(FIRST, "none", faults=tab.recording.own_faults))
    recording = steps(tab, 12).recording
    assert [frame.states[1] for frame in recording.frames[5:11]] == ["up", *["down"] * 4, "up"]
    assert recording.actions_s == []
    assert (tab.last_run.number, tab.last_run.totals, len(tab.last_run.utility)) == (1, None, 7)
    tab.start(Setup(FIRST, "none", seed=1))
    assert tab.last_run is None


def test_a_wrong_set_up_leaves_the_run_as_it_is():
    tab = steps(Session(FIRST), 3)
    with pytest.raises(FieldError, match="no model yet"):
        tab.start(Setup(FIRST, "diagnosed"))
    model = Setup(FIRST, "heuristic").inputs().model
    with pytest.raises(FieldError, match="other monitors"):
        tab.start(Setup(FIRST, "diagnosed", monitors="plain", model=model))
    assert (tab.cursor, tab.past) == (3, [])


@pytest.mark.parametrize("value", [None, -1, 1.5, 10**9, float("nan"), float("inf"), "3"])
def test_a_seed_is_a_whole_number(value):
    with pytest.raises(FieldError, match="from 0 to 999,999,999"):
        whole("seed", value, limits.SEEDS)


def test_a_student_who_does_nothing_scores_as_no_manager():
    setup = Setup(opening.bundled("classroom"), YOU, seed=8)
    recording = Recording(setup, 1)
    game = Game(recording)
    while not recording.result:
        recording.step()
        game.update()
        while game.waiting:
            game.answer("crash")
    unmanaged = run(replace(setup, manager="none").inputs().scenario, seed=8).totals
    for key in "utility_lost_pct", "deadline_misses", "actions":
        assert recording.result.totals[key] == unmanaged[key]
    [crash] = [fault for fault in recording.faults.values() if fault.cause == "crash"]
    during = [
        a
        for a in game.answers
        if a.about == crash.target and crash.start_s < a.time_s < crash.end_s
    ]
    assert 0 < game.right == len(during) < len(game.answers)


def test_a_restart_drops_the_faults_in_an_upload_but_not_those_of_the_teachers_scenario():
    crash = {"interventions": [{"at": "1s", "fault": "crash", "target": "right"}]}
    teachers, uploaded = FIRST.with_settings(crash), FIRST.with_settings(crash)
    tab = Session(teachers)
    for base, after_a_restart in (teachers, "down"), (uploaded, "up"):
        tab.start(Setup(base, "none"))
        assert steps(tab, 2).frame.states[1] == "down"
        tab.restart()
        assert steps(tab, 2).frame.states[1] == after_a_restart


def test_a_task_on_a_dead_node_is_evacuated():
    recording = Recording(Setup(FIRST, "none"), 1)
    recording.inject("crash", "right", 1, 60)
    begun = steps(recording, 2).act("migrate", "audio", "right", "left")
    assert begun == "evacuate audio from right to left"


def test_a_level_counts_from_the_last_one_ordered_though_the_run_stands_still():
    recording = Recording(Setup(FIRST, "none"), 1)
    kinds = [recording.set_level("video", level).split()[0] for level in (2, 1, 2)]
    assert kinds == ["lower_qos", "lower_qos", "raise_qos"]
    with pytest.raises(InputError, match="at level 2 already"):
        recording.set_level("video", 2)


def test_a_game_does_not_show_the_last_run_with_the_same_faults():
    tab = steps(Session(FIRST), 20)
    tab.start(Setup(FIRST, YOU))
    assert (len(tab.past), tab.last_run) == (1, None)


def test_a_diagnosed_alarm_is_answered_in_the_step_that_raises_it():
    recording = steps(Recording(Setup(FIRST, "heuristic", monitors="plain"), 1), 16)
    assert [story.alarm["time_s"] for story in recording.narrator.stories] == [16]


def test_times_are_told_by_their_readings():
    short, long = (Recording(Setup.of(opening.bundled(n)), 1) for n in ("dhall", "datacenter"))
    assert [short.when(0.5), long.when(315), long.when(86_400 + 315)] == [
        "0.5 s",
        "300 s",
        "1 d 00:05",
    ]


def test_a_tab_that_comes_back_under_a_new_name_has_its_run_and_a_copy_has_not():
    sessions = Sessions(FIRST)
    first = sessions.of_tab("old", {"old"})
    assert sessions.of_tab("copy", {"old", "copy"}, former="old") is not first
    assert sessions.of_tab("new", {"new"}, former="old") is first


def test_a_full_lab_gives_only_a_closed_tabs_place_away(monkeypatch):
    monkeypatch.setattr(limits, "TABS", 2)
    sessions = Sessions(FIRST)
    one, two = sessions.of_tab("one", set()), sessions.of_tab("two", set())
    with pytest.raises(InputError, match="The lab is full"):
        sessions.of_tab("three", {"one", "two"})
    sessions.of_tab("three", {"one"})
    assert sessions.of_tab("one", {"one"}) is one
    assert sessions.of_tab("two", {"one"}) is not two


def test_the_command_names_a_port_that_is_taken_and_a_missing_extra(qosdx, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = qosdx("lab", "--no-browser", "--port", taken.getsockname()[1])
    assert (outcome.code, "Choose another --port" in outcome.err) == (2, True)
    monkeypatch.setattr("qosdx.commands.lab.find_spec", lambda name: None)
    assert "pip install 'qosdx[lab]'" in qosdx("lab").err

import socket
from dataclasses import replace

import pytest

from qosdx import InputError, load_scenario, run
from qosdx.lab import limits, opening, session
from qosdx.lab.orders import Order
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.setups import YOU, FieldError, Setup, whole
from qosdx.lab.tabs import Sessions
from qosdx.scenarios.files.parts import parts_with

pytestmark = pytest.mark.usefixtures("compiled")
FIRST = opening.bundled("first-look")


def steps(subject, count):
    for _ in range(count):
        subject.step()
    return subject


@pytest.mark.slow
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
    tab.act(Order("lower_qos", "video", level=1))
    steps(tab, 2).start(Setup(FIRST, "none", faults=tab.recording.own_faults))
    recording = steps(tab, 12).recording
    assert [frame.states[1] for frame in recording.frames[5:11]] == ["up", *["down"] * 4, "up"]
    assert recording.actions_s == []
    assert (tab.compared.number, tab.compared.totals, len(tab.compared.utility)) == (1, None, 7)
    tab.start(Setup(FIRST, "none", seed=1))
    assert tab.compared is None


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


@pytest.mark.parametrize("name", ["edf-vs-rm", "dhall"])
def test_a_short_run_has_many_steps_and_its_cards_show_the_misses_of_its_totals(name):
    recording = Recording(Setup.of(opening.bundled(name)), 1)
    assert recording.steps >= 10
    totals = steps(recording, recording.steps).result.totals
    assert totals == run(load_scenario(name)).totals
    assert recording.onlooker.standing().missed.sum() == totals["deadline_misses"]


def test_the_chart_counts_a_job_when_it_is_due_so_its_mean_is_the_total():
    recording = steps(Recording(Setup.of(opening.bundled("edf-vs-rm")), 1), 10)
    earned_pct = [pct for _, pct in recording.utility]
    assert 100 - sum(earned_pct) / 10 == pytest.approx(recording.result.totals["utility_lost_pct"])
    # In the end EDF is late with every job, and rate-monotonic with the slowest task's 1 in 8.
    assert earned_pct[-1] == pytest.approx(100 * 2 / 6)
    assert recording.frames[-1].loads_pct[:, 2].tolist() == [100, 12.5]
    assert recording.frames[-1].late == {"edf-fast", "edf-medium", "edf-slow", "rm-slow"}


def test_the_ledger_so_far_is_that_of_a_run_which_ends_then():
    so_far = steps(Recording(Setup(FIRST, "blind"), 1), 30).onlooker.losses()
    shorter = run(FIRST.with_settings({"duration": "30s"})).losses
    by_kind = [each.groupby("kind")["lost_pct"].sum().to_dict() for each in (so_far, shorter)]
    assert by_kind[0] == pytest.approx(by_kind[1], rel=0.01)


@pytest.mark.slow
def test_the_suspects_and_probes_so_far_are_those_of_the_result():
    base = opening.bundled("confusable-stateful-lasting").with_settings({"duration": "400s"})
    recording = steps(Recording(Setup(base, "heuristic"), 1), 400)
    rows = [
        (each.time_s, task, max(each.probabilities.values()))
        for task, own in recording.onlooker.opinions().items()
        for each in own
    ]
    table = recording.result.follow_ups[["time_s", "task", "confidence"]]
    assert sorted(rows) == sorted(table.itertuples(index=False, name=None)) != []
    assert len(recording.onlooker.probes()) == len(recording.result.probes) > 0


@pytest.mark.slow
def test_no_restart_and_no_other_scenario_loses_the_comparison():
    tab = Session(FIRST)
    for manager in "none", "blind":
        tab.start(Setup(FIRST, manager))
        steps(tab, 60)
    for count in 60, 1:
        tab.start(tab.restarted())
        assert steps(tab, count).compared.setup.manager == "none"
    tab.start(Setup.of(opening.bundled("radar")))
    assert tab.compared is None
    tab.start(Setup(FIRST, "blind"))
    assert tab.compared.setup.manager == "none"


def test_it_says_what_a_new_run_would_throw_away():
    tab = steps(Session(FIRST), 2)
    assert tab.would_lose(tab.restarted()) == ""
    tab.recording.inject("crash", "right", 1, 4)
    assert tab.would_lose(replace(tab.restarted(), faults=tab.recording.own_faults)) == ""
    tab.act(Order("restart", "video", "left"))
    assert tab.would_lose(tab.restarted()) == "1 fault of yours and 1 action of yours"


def test_a_plug_in_that_fails_stops_the_run_with_its_line(write):
    code = "class Mine:\n    def plan(self, *_):\n        return 1 / 0\n    admit = plan\n"
    parts = parts_with([write(code + "MANAGERS = {'mine': Mine}", "mine.py")])
    tab = Session(opening.bundled("first-look", parts))
    tab.start(Setup(tab.opened[0], "mine"))
    assert not steps(tab, 60).can_step
    assert "line 3, in plan: ZeroDivisionError" in tab.breakdown


def test_a_restart_drops_the_faults_in_an_upload_but_not_those_of_the_teachers_scenario():
    crash = {"interventions": [{"at": "1s", "fault": "crash", "target": "right"}]}
    teachers, uploaded = FIRST.with_settings(crash), FIRST.with_settings(crash)
    tab = Session(teachers)
    for base, after_a_restart in (teachers, "down"), (uploaded, "up"):
        tab.start(Setup(base, "none"))
        assert steps(tab, 2).frame.states[1] == "down"
        assert bool(tab.would_lose(tab.restarted())) == (base is uploaded)
        tab.start(tab.restarted())
        assert steps(tab, 2).frame.states[1] == after_a_restart


def test_a_level_counts_from_the_last_one_ordered_though_the_run_stands_still():
    recording = Recording(Setup(FIRST, "none"), 1)
    for level in 2, 1, 2:
        recording.act(recording.level_order("video", level))
    assert [deed.order.kind for deed in recording.deeds] == ["lower_qos", "lower_qos", "raise_qos"]
    with pytest.raises(InputError, match="at level 2 already"):
        recording.level_order("video", 2)


def test_a_game_does_not_show_the_compared_with_the_same_faults():
    tab = steps(Session(FIRST), 20)
    tab.start(Setup(FIRST, YOU))
    assert (len(tab.past), tab.compared) == (1, None)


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
    assert "without https://" in qosdx("lab", "--allow-host", "https://lab.example").err
    monkeypatch.setattr("qosdx.commands.lab.find_spec", lambda name: None)
    assert "pip install 'qosdx[lab]'" in qosdx("lab").err

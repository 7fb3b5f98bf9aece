"""The main journeys through the lab, in a real browser."""

import json
import re

import pytest
from builders import EXAMPLE_PLUGIN
from chain_builders import fusion
from lab_tabs import lab_and_window, tab_opener
from playwright.sync_api import expect

from benchmarks.lab.process import CHROMIUM
from qosdx import load_scenario, run
from qosdx.scenarios.files.scenario import bundled_text

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
]
# The lab loads these lines with the example plug-in. They shorten its longest background jobs.
LESS_WORK = """
from qosdx.lab.views.panels import training
from qosdx.lab.work import lessons

lessons.USUAL_EPISODES = 20
lessons.TRIAL_SEEDS = training.TRIAL_SEEDS = lessons.TRIAL_SEEDS[:6]
"""
# This JavaScript presses the button that takes a round nearer to its end, and tells if it is there.
LET_THE_ROUND_PASS = """() => {
    const buttons = [...document.querySelectorAll('button:enabled')];
    const found = ['Skip them', 'Ask me no more', 'Go on', 'To the end'].map(
        name => buttons.find(button => button.textContent.endsWith(name)));
    found.find(Boolean)?.click();
    return document.querySelector('.summary').textContent;
}"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    plugin = tmp_path_factory.mktemp("lab") / "plugin.py"
    plugin.write_text(EXAMPLE_PLUGIN.read_text(encoding="utf-8") + LESS_WORK, encoding="utf-8")
    with lab_and_window("--plugin", str(plugin), folder=plugin.parent) as both:
        yield both


@pytest.fixture
def open_tab(lab):
    with tab_opener(*lab) as open_one:
        yield open_one


def test_break_it_look_back_and_repeat_it_from_the_download(open_tab, qosdx, tmp_path):
    tab = open_tab()
    tab.click("Step", "Step", "right")
    tab.pick("Fault", "throttle")
    tab.type("Size", "2")
    tab.click("Inject")
    tab.shows("is a share, below 1", ".dialog .q-field--error")
    tab.type("Size", "0.4")
    tab.button("Inject").evaluate("button => { button.click(); button.click() }")  # counts once
    tab.shows("throttle", ".node >> nth=1")
    lost = tab.finish()

    tab.panel("Alarms")
    tab.page.locator(".alarm").last.click()
    for text in "3 s: right missed", "What the planner considered", "chosen", "throttle: a node":
        tab.shows(text, ".dialog")
    tab.pick("Task", "audio")
    tab.pick("Action", "Restart it")
    tab.click("See both futures")
    tab.shows("With yours", ".dialog")
    tab.click("See both futures")  # The answer is kept.
    tab.shows(f"the whole run loses {lost}%. With yours (restart audio", ".dialog")
    expect(tab.page.get_by_label("Utility in both futures")).to_be_visible()
    tab.click("Close")
    tab.shows("With yours (restart audio", ".summary")
    tab.panel("Losses")
    tab.shows(f"In the whole run, {lost}% of the utility was lost.")
    for split in "kind", "cause":
        bars = tab.page.locator(f".by-{split} .meter").all_inner_texts()
        assert sum(float(bar.split("%")[0]) for bar in bars) == pytest.approx(float(lost), abs=0.03)
    tab.page.locator(".q-slider").click(position={"x": 38, "y": 10})
    tab.shows("3 s of 60 s", ".clock")
    tab.shows("% missed", ".node >> nth=1")
    tab.click("Gantt chart")
    expect(
        tab.page.get_by_role("img", name=re.compile(r"\d+ jobs, of which [1-9]"))
    ).to_be_visible()
    tab.click("Close")

    folder = tab.download(tmp_path)
    totals = qosdx("run", folder, "--json").json["totals"]
    assert totals == json.loads((folder / "run.json").read_text())["totals"]
    assert f"{totals['utility_lost_pct']:.2f}" == lost

    tab.panel("Set-up")
    tab.pick("Manager", "none")
    tab.click("Start a new run")
    tab.shows("manager: none")
    assert float(tab.finish()) > float(lost)
    comparison = f"Run 1 (blind, 1 fault of yours) lost {lost}%"
    tab.shows(comparison)
    tab.button("Start a new run").dblclick()
    tab.finish()
    tab.shows(comparison)
    tab.panel("Runs")
    expect(tab.page.get_by_role("cell", name="1 fault of yours")).to_have_count(3)
    tab.panel("Classes")
    tab.shows("Change signals")


def test_a_round_gives_feedback_shows_each_actions_outcome_and_ends_with_a_rank(open_tab, tmp_path):
    tab = open_tab()
    tab.choose("classroom")
    tab.pick("Speed", "1 ")  # The round then gets to no question before "To the end" is pressed.
    tab.panel("Game")
    for rule in "Your aim", "steering 15%", "10 s for a restart":
        tab.shows(rule)
    tab.type("Seed of the game", "8")
    tab.click("Take over", "To the end")
    tab.shows("Question 1, at 53 s: north missed deadlines")
    expect(tab.page.get_by_label("The cause")).to_be_focused()
    demand = re.search(r"CPU demand (\d+%)", tab.page.locator(".node").first.inner_text())[1]
    tab.shows(f"The demand on north was {demand}")
    expect(tab.button("Download the run")).to_be_disabled()
    assert not re.search("surge|leak|classroom", tab.page.locator(".stage").inner_html())
    tab.click("Answer")
    tab.shows("Name a cause first", ".q-field--error")
    tab.pick("Task", "camera")
    tab.button("Probe the task").dblclick()
    tab.shows("Real work would give", ".probe")
    tab.shows("55 s of", ".clock")
    tab.pick("The cause", "surge")
    tab.click("Answer")
    tab.shows("Right: surge")
    tab.shows("surge", ".task.struck")
    expect(tab.button("Go on")).to_be_focused()

    tab.button("Restart").dblclick()
    tab.shows("That throws away your round of the game.", ".dialog")
    tab.click("Keep this run", "Go on", "To the end")
    tab.shows("Question 2, at 91 s: east stopped answering")
    tab.field("Action").click()
    expect(tab.page.get_by_role("option", name="Restart it")).to_have_count(0)
    tab.page.get_by_role("option", name="Move it").click()
    tab.field("To the node").click()
    expect(tab.page.get_by_role("option")).to_contain_text(["west", "south", "north"])
    expect(tab.page.get_by_role("option", name="east")).to_have_count(0)
    tab.page.get_by_role("option", name="west").click()
    tab.shows("It is down for 10 s", ".price")
    tab.pick("The cause", "throttle")
    tab.click("Answer")
    tab.shows("Your answer, throttle, is wrong")
    tab.shows("brakes (moving)", ".node >> nth=3")
    tab.click("Go on", "To the end")
    tab.shows("the surge on camera has ended by itself")
    tab.shows("rescue brakes from east to west (done)", ".deeds")

    tab.page.wait_for_function(LET_THE_ROUND_PASS, polling=200)
    tab.shows("You came 4th of 6.")
    tab.shows("You named 1 of 2 causes right")
    for manager in "none", "blind":
        lost = run(load_scenario("classroom"), seed=8, manager=manager).totals["utility_lost_pct"]
        expect(
            tab.page.get_by_role("row", name=re.compile(f"{manager}.* {lost:.2f}"))
        ).to_be_visible()
    assert (
        "evacuate brakes from east to west" in (tab.download(tmp_path) / "answers.csv").read_text()
    )


def test_two_diagnosers_stand_side_by_side_and_either_goes_into_the_loop(open_tab):
    tab = open_tab()
    tab.click("3. Train a diagnoser")
    tab.type("Episodes", "5")
    tab.click("Train")
    tab.shows("from 20 to 400", ".q-field--error")
    tab.type("Episodes", "20")
    tab.click("Train")
    tab.shows("tree, rich, 20 episodes")
    tab.pick("Method", "knn")
    tab.click("Train")
    tab.shows("knn k=9, rich, 20 episodes")
    for card in 0, 1:
        tab.is_in_view(tab.page.locator(".lesson").nth(card))
        expect(tab.page.get_by_label("Confusion matrix").nth(card)).to_contain_text("runaway")

    for card, method, reason in (
        (1, "tree", "training cases that took this path"),
        (0, "knn", "vote: "),
    ):
        tab.panel("Train")
        tab.button("Put it in the loop").nth(card).click()
        tab.shows(f"manager: diagnosed ({method}", ".title")
        tab.page.locator(".alarm").last.click()
        tab.shows(reason, ".dialog")
        said = tab.page.locator(".dialog").inner_text()
        top = re.search(r"\d+%", tab.page.locator(".dialog .meter").first.inner_text())[0]
        assert f"The bar says {top}" in said
        assert "_" not in said.replace("arrow_drop_down", "")  # That is the name of an icon.
        tab.click("Close")


def test_a_diagnoser_is_tried_on_many_seeds_and_its_suspects_are_followed(open_tab):
    tab = open_tab()
    tab.panel("Train")
    tab.type("Episodes", "20")
    tab.click("Train", "Try it on 6 seeds")
    tab.shows("of 6 seeds", ".verdict")
    expect(tab.page.get_by_role("row", name="blind 5.")).to_be_visible()

    tab.choose("confusable-stateful-lasting")
    tab.pick("Manager", "untrained")
    tab.pick("Speed", "100 ")
    tab.click("Start a new run")
    tab.shows("manager: untrained", ".title")
    tab.panel("Suspects")
    expect(tab.page.get_by_role("timer")).to_have_text(re.compile(r"^([3-9]\d\d|\d{4}) s"))
    tab.page.keyboard.press("p")
    tab.pick("Suspect, the latest first", "(probed)")
    tab.shows("changed the chance that a restart would cure it from", ".probe >> nth=0")
    expect(tab.page.get_by_label("The probability of each cause")).to_be_visible()


def test_a_congested_link_makes_its_chain_late_and_the_alarm_names_it(open_tab):
    tab = open_tab()
    tab.choose("air-defence")
    tab.click("server2~launcher", "Inject")
    tab.panel("Alarms")
    tab.shows("messages on the link server2~launcher take", ".side")
    tab.click("Pause")
    tab.panel("Set-up")
    tab.pick("Scenario", "classroom")
    tab.shows("That throws away 1 fault of yours.", ".dialog")
    tab.click("Keep this run")
    expect(tab.field("Scenario")).to_contain_text("air-defence")


def test_set_up_marks_what_the_run_does_not_use_and_cards_show_what_it_does(open_tab):
    tab = open_tab()
    tab.choose("edf-vs-rm")
    tab.pick("Scheduler", "edf")
    tab.shows("does not use your change of: scheduler", ".unused")
    assert tab.finish() == "60.67"
    tab.shows("rm, 1 core", ".node >> nth=1")
    tab.shows("13% missed", ".node >> nth=1")
    tab.click("Restart")
    tab.shows("0 s of 1 s", ".clock")
    tab.page.reload()
    tab.panel("Game")
    tab.click("Take over")
    tab.shows("does not use your change of: scheduler", ".side")
    tab.panel("Set-up")
    tab.click("Start a new run")
    tab.shows("edf, 1 core", ".node >> nth=1")
    expect(tab.page.locator(".unused")).to_be_hidden()


def test_the_gantt_chart_fits_the_screen_and_has_tooltips(open_tab):
    tab = open_tab()
    tab.choose("reference")
    tab.click("Step", "Gantt chart")
    tab.pick("Node", "All nodes")
    chart = tab.page.get_by_role("img", name=re.compile(r"\d+ jobs"))
    tab.is_in_view(chart)
    assert tab.page.locator(".dialog").evaluate("box => box.scrollHeight <= box.clientHeight")
    expect(chart.locator("canvas")).to_be_visible()
    for x in range(100, 1000, 5):
        chart.hover(position={"x": x, "y": 47})
        if "ran from" in chart.inner_text():
            break
    tab.shows("ran from", ".tip")


def test_an_alarm_that_led_to_a_move_is_listed_even_if_nothing_was_in_danger(open_tab):
    tab = open_tab()
    tab.finish()
    tab.panel("Alarms")
    tab.shows("Done: move control from left to right", ".side")


def test_play_and_the_clock_stay_in_view_on_a_phone(open_tab):
    tab = open_tab()
    tab.page.set_viewport_size({"width": 360, "height": 640})
    tab.button("Start a new run").scroll_into_view_if_needed()
    assert tab.page.evaluate("[scrollY > 300, document.documentElement.scrollWidth]") == [True, 360]
    tab.is_in_view(tab.button("Play"))
    tab.is_in_view(tab.page.get_by_role("timer"))
    assert tab.page.locator(".controls").bounding_box()["height"] < 100


def test_a_teachers_plug_in_adds_to_every_scenario(open_tab):
    tab = open_tab()
    tab.choose("classroom")
    tab.pick("Manager", "from a plug-in")
    tab.click("Start a new run")
    tab.shows("(from a plug-in)", ".title")
    tab.click("north")
    tab.pick("Fault", "overheating")
    tab.click("Inject")
    tab.shows("overheating", ".node >> nth=0")


def test_each_tab_has_its_own_run_and_keeps_it_by_keyboard_alone(open_tab):
    one, two = open_tab(), open_tab()
    one.page.keyboard.press("s")
    one.shows("1 s of 60 s", ".clock")
    for _ in range(20):
        one.page.keyboard.press("Tab")
        if one.page.evaluate("document.activeElement.textContent") == "control":
            break
    one.page.keyboard.press("Enter")
    expect(one.button("Inject")).to_be_focused()
    one.shows("period of 20 ms. Each job costs 4 ms of CPU, and must end within", ".dialog")
    one.page.keyboard.press("Escape")
    expect(one.page.locator(".task", has_text="control")).to_be_focused()
    one.page.reload()
    one.shows("1 s of 60 s", ".clock")
    two.shows("0 s of 60 s", ".clock")
    two.button("1. Break it").press("Enter")  # This button then goes away.
    expect(two.button("Next")).to_be_focused()


def test_bad_input_loses_nothing_and_names_stay_text(open_tab):
    tab, text = open_tab(), bundled_text("first-look")
    tab.click("Step")
    tab.type("Load (%", "150")
    tab.type("Seed", "-1")
    tab.click("Start a new run")
    expect(tab.field("Seed")).to_contain_text("Give a whole number")
    tab.upload(text.replace('"20ms"', "20", 1))
    tab.shows("mine.toml, line 23: tasks.control.period = 20: a duration needs quotes")
    tab.upload(f"{text}\n[workload]\ntrace = 'load.csv'")
    tab.shows("names a trace")
    tab.upload("#" * 300_000)
    tab.shows("256 kB at most")
    expect(tab.page.get_by_label("Load (%")).to_have_value("150")
    tab.shows("1 s of 60 s", ".clock")

    name = "<img src=x onerror=alert(1)>{{6*7}}"
    tab.upload(text.replace('"video"', f'"{name}"').replace('"left"', '"<b>left"'), "<i>x.toml")
    tab.shows(name, ".node >> nth=0")
    tab.finish()
    tab.panel("Alarms")
    tab.page.locator(".alarm").last.click()
    tab.shows(f"lower {name}", ".dialog")
    tab.click("Close", "Gantt chart")
    chart = tab.page.get_by_role("img", name=re.compile(r"\d+ jobs"))
    expect(chart.locator("canvas")).to_be_visible()
    for x in range(400, 1000, 3):
        chart.hover(position={"x": x, "y": 48})
        if name in chart.inner_text():
            break
    tab.shows(name, ".tip")
    expect(tab.page.locator("img, b, i:not(.q-icon)")).to_have_count(0)


def test_a_graph_is_drawn_whole_with_its_critical_path_which_follows_a_fault(open_tab):
    tab = open_tab()
    tab.panel("Set-up")
    tab.upload(fusion({"manager.dry_run": True}).to_toml())
    tab.shows("lidar", ".graph")
    tab.click("Step")
    expect(tab.page.locator(".step.critical")).to_have_text(["camera", "fusion", "planner"])
    tab.click("n2~n3")
    tab.pick("Fault", "congested link")
    tab.type("Size", "0.92")
    tab.click("Inject", "Step")
    expect(tab.page.locator(".step.critical")).to_have_text(["lidar", "fusion", "planner"])
    expect(tab.page.locator("polyline.critical")).to_have_count(2)

    tab.pick("Scenario", "driving")
    tab.click("Throw it away")
    tab.shows("localization", ".graph")
    tab.click("Step")
    tab.shows("motion: age 65 of 100 ms", ".chain")
    assert tab.page.locator(".path").evaluate("path => path.scrollWidth <= path.clientWidth")

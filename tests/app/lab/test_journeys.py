"""The main journeys through the lab, in a real browser."""

import json
import re
import zipfile

import pytest
from chain_builders import fusion
from playwright.sync_api import expect, sync_playwright

from benchmarks.lab.process import CHROMIUM, serving
from qosdx import load_scenario, run
from qosdx.scenarios.files.scenario import bundled_text

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
PATIENCE_MS = 180_000  # workers may have to compile first, on a busy machine
expect.set_options(timeout=PATIENCE_MS)


class Tab:
    def __init__(self, page):
        self.page = page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def panel(self, name):
        self.page.get_by_role("tab", name=name).click()

    def field(self, label):
        return self.page.locator("label.q-field").filter(
            has=self.page.get_by_label(label, exact=True)
        )

    def pick(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option).first.click()
        expect(self.page.get_by_role("option")).to_have_count(0)

    def type(self, label, text):
        self.page.get_by_label(label).fill(text)

    def upload(self, text, name="mine.toml"):
        with self.page.expect_file_chooser() as chooser:
            self.click("Open a file")
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})

    def shows(self, text, within="body"):
        expect(self.page.locator(within)).to_contain_text(text)

    def finish(self):
        self.click("To the end")
        self.shows("This run lost")
        return re.search(r"This run lost ([\d.]+)%", self.page.locator(".summary").inner_text())[1]

    def download(self, folder):
        with self.page.expect_download() as download:
            self.click("Download the run")
        zipfile.ZipFile(download.value.path()).extractall(folder)
        return folder / "qosdx-run"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with serving(folder=tmp_path_factory.mktemp("lab")) as address, sync_playwright() as playwright:
        yield address, playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def open_tab(lab):
    """No page may log an error, or ask anyone but the lab for anything."""
    address, browser = lab
    context, troubles = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: troubles.append(error.error))
    context.on("console", lambda said: said.type == "error" and troubles.append(said.text))
    context.on("request", lambda asked: address in asked.url or troubles.append(asked.url))

    def open_one():
        page = context.new_page()
        page.goto(address)
        expect(page.get_by_role("timer")).to_have_text("0 s of 60 s")
        return Tab(page)

    yield open_one
    context.close()
    assert troubles == []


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
    tab.click("Close")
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
    tab.shows(f"The last run lost {lost}%")
    tab.panel("Runs")
    expect(tab.page.get_by_role("cell", name="1 fault of yours")).to_have_count(2)
    tab.panel("Classes")
    tab.shows("Change signals")


def test_be_the_manager_and_then_train_a_diagnoser(open_tab, tmp_path):
    tab = open_tab()
    tab.click("2. Be the manager", "To the end")
    tab.shows("53 s: north missed deadlines")
    expect(tab.page.locator(".struck")).to_have_count(0)
    expect(tab.button("Download the run")).to_be_disabled()
    assert not re.search("surge|memory_leak", tab.page.locator(".stage").inner_html())
    tab.click("Answer and go on")
    tab.shows("Name a cause first", ".q-field--error")
    tab.pick("The cause", "surge")
    tab.pick("Action", "Set its level")
    tab.pick("Task", "camera")
    tab.click("Answer and go on", "To the end")
    tab.shows("75 s: north")
    tab.click("Ask me no more")
    tab.shows("You named 1 of 1 causes right")
    tab.shows("diagnosed, by a tree")
    for manager in "none", "blind":
        lost = run(load_scenario("classroom"), seed=8, manager=manager).totals["utility_lost_pct"]
        expect(tab.page.get_by_role("row", name=f"{manager} {lost:.2f}")).to_be_visible()
    assert "lower_qos camera to level 2" in (tab.download(tmp_path) / "answers.csv").read_text()

    tab.panel("Train")
    tab.type("Episodes", "5")
    tab.click("Train")
    tab.shows("from 20 to 400", ".q-field--error")
    tab.type("Episodes", "30")
    tab.pick("Method", "knn")
    tab.click("Train")
    tab.shows("knn k=9, rich, 30 episodes")
    expect(tab.page.get_by_label("Confusion matrix")).to_contain_text("runaway")
    tab.click("Put it in the loop")
    tab.shows("manager: diagnosed")
    tab.finish()
    tab.page.locator(".alarm", has_text="Diagnosis: crash").first.click()
    tab.shows("The nearest cases", ".dialog")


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
    one.page.keyboard.press("Escape")
    one.page.reload()
    one.shows("1 s of 60 s", ".clock")
    two.shows("0 s of 60 s", ".clock")


def test_bad_input_loses_nothing_and_names_stay_text(open_tab):
    tab, text = open_tab(), bundled_text("first-look")
    tab.click("Step")
    tab.type("Load", "150")
    tab.type("Seed", "-1")
    tab.click("Start a new run")
    expect(tab.field("Seed")).to_contain_text("Give a whole number")
    tab.upload(text.replace('"20ms"', "20", 1))
    tab.shows("tasks.control.period = 20: a duration needs quotes")
    tab.upload(f"{text}\n[workload]\ntrace = 'load.csv'")
    tab.shows("names a trace")
    tab.upload("#" * 300_000)
    tab.shows("256 kB at most")
    expect(tab.page.get_by_label("Load")).to_have_value("150")
    tab.shows("1 s of 60 s", ".clock")

    name = "<img src=x onerror=alert(1)>{{6*7}}"
    tab.upload(text.replace('"video"', f'"{name}"').replace('"left"', '"<b>left"'), "<i>x.toml")
    tab.shows(name, ".node >> nth=0")
    tab.finish()
    tab.panel("Alarms")
    tab.page.locator(".alarm").last.click()
    tab.shows(f"lower_qos {name}", ".dialog")
    expect(tab.page.locator("img, b, i:not(.q-icon)")).to_have_count(0)


def test_a_graph_is_drawn_whole_with_its_critical_path_which_follows_a_fault(open_tab):
    tab = open_tab()
    tab.panel("Set-up")
    tab.upload(fusion({"manager.dry_run": True}).to_toml())
    tab.shows("lidar", ".graph")
    tab.click("Step")
    expect(tab.page.locator(".step.critical")).to_have_text(["camera", "fusion", "planner"])
    tab.click("n2~n3")
    tab.pick("Fault", "congested_link")
    tab.type("Size", "0.92")
    tab.click("Inject", "Step")
    expect(tab.page.locator(".step.critical")).to_have_text(["lidar", "fusion", "planner"])
    expect(tab.page.locator("polyline.critical")).to_have_count(2)

    tab.pick("Scenario", "driving")
    tab.shows("localization", ".graph")
    tab.click("Step")
    tab.shows("motion: age 65 of 100 ms", ".chain")
    assert tab.page.locator(".path").evaluate("path => path.scrollWidth <= path.clientWidth")

"""Drives the lab's page in a real browser."""

import re
import zipfile
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from benchmarks.lab.process import CHROMIUM, serving

PATIENCE_MS = 180_000  # Workers may have to compile first, on a busy machine.
expect.set_options(timeout=PATIENCE_MS)
# Without a GPU, the frames of each fading menu and each ripple take much of the browser's time.
NO_ANIMATIONS = """
const sheet = new CSSStyleSheet();
sheet.replaceSync('*, ::before, ::after {transition: none !important; animation: none !important}');
document.adoptedStyleSheets.push(sheet);
"""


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

    def choose(self, scenario):
        self.panel("Set-up")
        self.pick("Scenario", scenario)
        self.shows(f"{scenario}, seed", ".title")

    def is_in_view(self, locator):
        expect(locator).to_be_in_viewport(ratio=1)

    def finish(self):
        self.click("To the end")
        self.shows("This run lost")
        return re.search(r"This run lost ([\d.]+)%", self.page.locator(".summary").inner_text())[1]

    def download(self, folder):
        with self.page.expect_download() as download:
            self.click("Download the run")
        zipfile.ZipFile(download.value.path()).extractall(folder)
        return folder / "qosdx-run"


@contextmanager
def lab_and_window(*arguments, folder):
    """All tests share one window, because a new one is slow to open and has cached no script."""
    with serving(*arguments, folder=folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        window = browser.new_context(viewport={"width": 1280, "height": 720})
        window.set_default_timeout(PATIENCE_MS)
        window.add_init_script(NO_ANIMATIONS)
        window.new_page()  # This blank tab keeps the window open.
        yield address, window


@contextmanager
def tab_opener(address, window):
    """No page may log an error, or ask anyone but the lab for anything."""
    pages, troubles = [], []

    def open_one():
        page = window.new_page()
        pages.append(page)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda said: said.type == "error" and troubles.append(said.text))
        page.on("request", lambda asked: address in asked.url or troubles.append(asked.url))
        page.goto(address)
        expect(page.get_by_role("timer")).to_have_text("0 s of 60 s")
        return Tab(page)

    yield open_one
    for page in pages:
        page.close()
    assert troubles == []

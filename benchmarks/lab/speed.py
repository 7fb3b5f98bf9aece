"""This script measures how many students one lab server can serve at once.

The aim is to play at 10 times real time and to answer a click in 200 ms. One student is a real
browser on the same machine. The others speak the page's protocol without drawing anything, because
their browsers would run on other machines. All students play at the same time. The script needs
Chromium.
"""

import asyncio
import json
import re
import tempfile
import time
import uuid
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlencode

import aiohttp
import numpy as np
import socketio
from playwright.async_api import Page, async_playwright

from benchmarks.lab.process import CHROMIUM, serving
from benchmarks.support import print_table

SPEED = 10
CLASSES = {"first-look": (1, 10, 20), "reference": (1, 10, 15)}
# The speed is measured over this many real seconds. At SPEED, `first-look` ends after 6 s.
WATCHED_S = {"first-look": 4, "reference": 15}
CLICKS = 30
# This JavaScript clicks the first task, and returns the milliseconds until its dialog is drawn.
# Under heavy load a click can get no answer at all, so the wait ends after 5 s.
TIMED_CLICK = """() => new Promise(done => {
    const start = performance.now();
    const look = () => document.querySelector('.dialog .q-field') || performance.now() > start + 5e3
        ? setTimeout(() => done(performance.now() - start)) : requestAnimationFrame(look);
    document.querySelector('.task').click();
    look();
})"""


class Student:
    """A simulated student plays the scenario at SPEED, and restarts it whenever it has ended."""

    def __init__(self) -> None:
        self._socket = socketio.AsyncClient()
        self._elements: dict[str, dict] = {}
        self._socket.on("update", self._updated)

    async def join(self, address: str, stack: AsyncExitStack) -> None:
        async with aiohttp.ClientSession() as http, http.get(address) as response:
            self._client = re.search(r"client_id['\"]: ?['\"]([\w-]+)", await response.text())[1]
        ids = {"client_id": self._client, "tab_id": uuid.uuid4(), "document_id": uuid.uuid4()}
        query = urlencode(ids | {"implicit_handshake": "true"})
        path = "/_nicegui_ws/socket.io"
        await self._socket.connect(
            f"{address}?{query}", transports=["websocket"], socketio_path=path, wait_timeout=30
        )
        stack.push_async_callback(self._socket.disconnect)
        while not self._labelled("Speed"):
            await asyncio.sleep(0.05)
        options = self._labelled("Speed")["props"]["options"]
        await self._send("Speed", next(o for o in options if o["label"].startswith(f"{SPEED} ")))
        stack.callback(asyncio.create_task(self._keep_playing()).cancel)

    def _updated(self, message: dict) -> None:
        self._elements |= {key: value for key, value in message.items() if key != "_id"}

    def _labelled(self, label: str) -> dict | None:
        for key, element in self._elements.items():
            if element and element.get("props", {}).get("label") == label:
                return element | {"id": int(key)}
        return None

    async def _send(self, label: str, *values: object) -> None:
        element = self._labelled(label)
        [listener] = [
            each for each in element["events"] if each["type"] in ("click", "update:modelValue")
        ]
        event = {
            "id": element["id"],
            "client_id": self._client,
            "listener_id": listener["listener_id"],
        }
        await self._socket.emit("event", event | {"args": [json.dumps(each) for each in values]})

    async def _keep_playing(self) -> None:
        while True:
            if play := self._labelled("Play"):
                if play["props"].get("disable"):
                    await self._send("Restart")
                await self._send("Play")
            await asyncio.sleep(0.5)

    @property
    def is_playing(self) -> bool:
        return self._labelled("Pause") is not None


async def simulated_s(page: Page) -> float:
    return float((await page.get_by_role("timer").inner_text()).split()[0])


async def measure(page: Page, watched_s: float) -> tuple[float, np.ndarray]:
    """Return the speed as a multiple of real time, and the response time of each click in ms.

    Each click is made while the simulation is playing.
    """
    await page.get_by_label("Speed").locator("xpath=ancestor::label").click()
    await page.get_by_role("option", name=f"{SPEED} ").first.click()
    await page.get_by_role("button", name="Play").click()
    await asyncio.sleep(1)
    first_s, began = await simulated_s(page), time.perf_counter()
    await asyncio.sleep(watched_s)
    speed = (await simulated_s(page) - first_s) / (time.perf_counter() - began)
    await page.get_by_role("button", name="Restart").click()
    times_ms = []
    # The waits are random, so that the clicks do not fall into step with the lab's periodic
    # updates.
    for wait_s in np.random.default_rng(0).uniform(0.1, 0.3, CLICKS):
        if await simulated_s(page) > 45:
            await page.get_by_role("button", name="Restart").click()
        await page.get_by_role("button", name="Play").click()
        await asyncio.sleep(wait_s)
        times_ms.append(await page.evaluate(TIMED_CLICK))
        if await page.locator(".dialog").count():
            await page.get_by_role("button", name="Close").click()
            await page.locator(".dialog").wait_for(state="detached")
        elif await (pause := page.get_by_role("button", name="Pause")).count():
            await pause.click()
    return speed, np.array(times_ms)


async def one_class(address: str, students: int, watched_s: float) -> list[object]:
    """Measure a class of the given number of students, and return its table row."""
    async with async_playwright() as playwright, AsyncExitStack() as stack:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page(viewport={"width": 1280, "height": 720})
        await page.goto(address)
        others = [Student() for _ in range(students - 1)]
        for student in others:
            await student.join(address, stack)
        speed, times_ms = await measure(page, watched_s)
        playing = 1 + sum(student.is_playing for student in others)
    return [
        students,
        playing,
        f"{speed:.1f}",
        *np.percentile(times_ms, [50, 95]).round().astype(int),
    ]


def main() -> None:
    rows = []
    for scenario, sizes in CLASSES.items():
        for students in sizes:
            with (
                tempfile.TemporaryDirectory() as name,
                serving(scenario, folder=Path(name)) as address,
            ):
                rows.append(
                    [scenario, *asyncio.run(one_class(address, students, WATCHED_S[scenario]))]
                )
    header = [
        "Scenario",
        "Students",
        "Playing at the end",
        "Times real time",
        "Click: median (ms)",
        "95th percentile",
    ]
    print_table("The lab", header, rows)


if __name__ == "__main__":
    main()

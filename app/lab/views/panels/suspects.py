"""The Suspects panel, which follows the diagnosis of one task from step to step.

A suspect is a task that the manager has diagnosed, and an `Opinion` is one such diagnosis, with a
probability for each cause. The panel draws those probabilities over time, and marks the probes. In
a probe the manager changes the task's level, to see whether its use of CPU follows.
"""

import time
from collections.abc import Callable
from typing import Any

from nicegui import ui

from qosdx.lab import words
from qosdx.lab.session import Session
from qosdx.lab.views import charts
from qosdx.lab.views.widgets import Redrawn, box, choice, text
from qosdx.plots.style import BLUE, GREEN, GREY, ORANGE, RED
from qosdx.scenarios.onlooker import Opinion

_REDRAW_S = 1.0  # While the run plays, the chart is redrawn at most once in this time.
_GAP_STEPS = 30  # After more steps than this without a diagnosis, a task counts as a new suspect.
_NOTABLE = 0.1  # A cause gets a line if it is ever this likely.
_LINES = ((BLUE, "solid"), (RED, "dashed"), (GREEN, "dotted"), (GREY, "solid"))
_NONE_YET = (
    "No task has been suspected so far. Only a manager that diagnoses has suspects, and only with "
    "plain or rate monitors does it follow them in every step and probe them."
)
_PROBE = (
    "A probe lowers and raises the suspect's level. Real work follows the level, and a spinning "
    "thread does not."
)

Suspicion = tuple[str, float]  # This is a task, and the time at which it became a suspect.


class SuspectsPanel:
    """A menu of the suspects up to the time on the page, and a chart for the chosen one."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._read_at: object = None
        # The keys of these two dictionaries are the menu's values, such as "video, from 16 s".
        self._opinions: dict[str, list[Opinion]] = {}
        self._tasks: dict[str, str] = {}
        self._probes: list[Any] = []
        with box("stack"):
            self._choice = choice("Suspect, the latest first", {}, None)
            self._body = Redrawn(self._draw)
        self._choice.on_value_change(self._redraw)

    def update(self) -> None:
        """Read the diagnoses once a second while the run plays, and else when the cursor moves."""
        session = self._session
        # The cursor is negated, so that it cannot be mistaken for a time.
        moment = time.monotonic() // _REDRAW_S if session.is_playing else -session.cursor
        if self._read_at != (session.recording, moment):
            self._read_at = session.recording, moment
            self._read()
            self._redraw()

    def _redraw(self) -> None:
        opinions = self._opinions.get(self._choice.value, ())
        self._body.update((self._session.recording, self._choice.value, len(opinions)))

    def _read(self) -> None:
        """Collect the diagnoses and the probes up to the cursor, and fill the menu of suspects."""
        recording, now_s = self._session.recording, self._session.frame.time_s
        probes = recording.onlooker.probes()
        self._probes = list(probes[probes["end_s"] <= now_s].itertuples())
        found = suspicions(recording.onlooker.opinions(), now_s, _GAP_STEPS * recording.step_s)
        self._opinions, self._tasks, options = {}, {}, {}
        for task, since_s in sorted(found, key=lambda each: -each[1]):
            key = f"{task}, from {recording.when(since_s)}"
            self._opinions[key], self._tasks[key] = found[task, since_s], task
            options[key] = key + (" (probed)" if self._probes_of(key) else "")
        if options != self._choice.options:
            chosen = self._choice.value
            if chosen not in options:
                chosen = next(iter(options), None)
            self._choice.set_options(options, value=chosen)
        self._choice.visible = bool(options)

    def _probes_of(self, key: str) -> list[Any]:
        """Return the probes of a suspect that ended between its first and its last diagnosis."""
        opinions = self._opinions[key]
        first_s, last_s = opinions[0].time_s, opinions[-1].time_s
        own = [each for each in self._probes if each.task == self._tasks[key]]
        return [each for each in own if first_s <= each.end_s <= last_s]

    def _draw(self) -> None:
        key, recording = self._choice.value, self._session.recording
        if key not in self._opinions:
            text("p", _NONE_YET, "quiet")
            return
        opinions, probes = self._opinions[key], self._probes_of(key)
        text("h3", "How likely each cause seemed")
        chart = ui.echart(self._options(opinions, probes)).classes("chart tall")
        chart.props('role=img aria-label="The probability of each cause over time"')
        text("p", _PROBE if probes else "This suspect was not probed.", "quiet")
        for probe in probes:
            start, end = recording.when(probe.start_s), recording.when(probe.end_s)
            text(
                "p",
                f"The probe from {start} to {end} "
                "changed the chance that a restart would cure it from "
                f"{probe.restart_chance_before:.0%} to {probe.restart_chance_after:.0%}. The "
                f"diagnosis was then {words.cause(probe.diagnosis)}, and the truth was "
                f"{words.cause(probe.cause)}.",
                "probe",
            )

    def _options(self, opinions: list[Opinion], probes: list[Any]) -> dict[str, Any]:
        """Return ECharts' options for a line for each likely cause, and an area for each probe."""
        step_s = self._session.recording.step_s
        start_s, end_s = opinions[0].time_s - step_s, opinions[-1].time_s + step_s
        unit_s, _ = words.time_unit(end_s)
        series = []
        for cause, (colour, dashes) in zip(_likeliest(opinions), _LINES, strict=False):
            curve = [(each.time_s, 100 * each.probabilities.get(cause, 0.0)) for each in opinions]
            points = charts.averaged(curve, len(curve), unit_s)
            series.append(charts.line(words.cause(cause), colour, points, dashes))
        if probes:
            spans = [[{"xAxis": p.start_s / unit_s}, {"xAxis": p.end_s / unit_s}] for p in probes]
            area = {"data": spans, "itemStyle": {"opacity": 1, "color": ORANGE + "50"}}
            series.append(
                {
                    "name": "probe",
                    "type": "scatter",
                    "symbol": "rect",
                    "color": ORANGE,
                    "markArea": area,
                }
            )
        options = charts.over_time(series, start_s, end_s)
        options["dataZoom"] = [{"type": "inside", "filterMode": "none"}]
        return options


def suspicions(
    opinions: dict[str, list[Opinion]], until_s: float, gap_s: float
) -> dict[Suspicion, list[Opinion]]:
    """Return each task's diagnoses, split into the separate spells in which it was a suspect.

    Args:
        opinions: Each task's diagnoses in order of time, by the task's name.
        until_s: The time after which diagnoses are left out.
        gap_s: The longest time between two diagnoses of the same spell.

    Returns:
        The diagnoses of each spell, by its task and the time of its first diagnosis.
    """
    found: dict[Suspicion, list[Opinion]] = {}
    for task, own in opinions.items():
        current: list[Opinion] = []
        for opinion in own:
            if opinion.time_s > until_s:
                break
            if not current or opinion.time_s - current[-1].time_s > gap_s:
                current = []
                found[task, opinion.time_s] = current
            current.append(opinion)
    return found


def _likeliest(opinions: list[Opinion]) -> list[str]:
    """Return the causes whose probability ever reached `_NOTABLE`, the highest peak first."""
    peaks: dict[str, float] = {}
    for opinion in opinions:
        for cause, chance in opinion.probabilities.items():
            peaks[cause] = max(chance, peaks.get(cause, 0.0))
    notable = [cause for cause, peak in peaks.items() if peak >= _NOTABLE]
    return sorted(notable, key=lambda cause: -peaks[cause])

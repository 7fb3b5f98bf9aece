"""The part of an alarm's dialog in which a student tries another answer than the manager's.

An answer is the actions that are taken at an alarm. A worker process repeats the whole run with the
manager's answer and with the student's, which gives two futures to compare. The run on the page
does not change.
"""

from typing import Any

from nicegui import ui

from qosdx.core.errors import InputError
from qosdx.lab.orders import Order
from qosdx.lab.session import Session
from qosdx.lab.views import charts
from qosdx.lab.views.action_form import ActionForm
from qosdx.lab.views.widgets import box, button, problem, text
from qosdx.lab.work import jobs
from qosdx.lab.work.background import in_worker

# The dialog's chart spans this many steps around the alarm. The timeline shows the rest of the run.
_STEPS_BEFORE, _STEPS_AFTER = 3, 40
_LEVELS = "Whatever your answer, the planner fits the levels to it at once."
_CARRIES_ON = "In both futures the manager carries on, so it may soon do what you left out."


class AnotherAnswer:
    """A form that collects the student's actions, and a chart of the two futures.

    Args:
        session: The state of the browser tab, which keeps the futures for the timeline.
        alarm: The alarm's row of `Result.alarms`.
        tasks: The tasks that the student may act on.
    """

    def __init__(self, session: Session, alarm: dict[str, Any], tasks: list[str]) -> None:
        self._session = session
        self._recording = recording = session.recording
        self._alarm = alarm
        self._orders: list[Order] = []
        self._is_busy = False
        # The alarm's own frame already shows the manager's answer, so the form uses the one before.
        before = max(0, recording.frame_of(alarm["time_s"]) - 1)
        text("h3", "Try another answer")
        self._form = ActionForm(recording, tasks, alarm["node"], optional=True, frame=before)
        self._so_far = text("p", "" if recording.takes_levels else _LEVELS, "quiet small-print")
        with box("spread"):
            button("See both futures", self._compare, main=True)
            button("Add another action", self._add)
            button("Clear", self._clear)
        self._problem = problem()
        self._result = box("stack")

    def _add(self) -> None:
        """Add the action in the form to the student's answer.

        An answer has at most one change of level for each task, and one other action, because a
        task can take only one move or restart at a time. A later action replaces the earlier one.
        """
        order = self._form.order()
        if order:
            slot = order.task, bool(order.level)
            kept = [each for each in self._orders if (each.task, bool(each.level)) != slot]
            self._orders = [*kept, order]
            self._form.clear()
        self._so_far.text = f"Your answer: {'; '.join(map(str, self._orders)) or 'nothing'}."

    def _clear(self) -> None:
        self._orders = []
        self._form.clear()
        self._add()

    async def _compare(self) -> None:
        """Have a worker simulate both futures, and draw them unless the dialog was closed since."""
        if self._is_busy:  # This is the second click of a double click.
            return
        self._add()
        number = self._alarm["alarm"]
        actions = [order.described() for order in self._orders]
        self._is_busy, self._problem.text = True, ""
        with self._result.clear():
            text("p", "Simulating both futures...", "quiet")
        try:
            futures = await in_worker(jobs.futures, self._recording.inputs(), number, actions)
        except InputError as error:
            if not self._result.is_deleted:
                self._result.clear()
                self._problem.text = str(error).replace(f"At alarm {number}", "At this alarm")
            return
        finally:
            self._is_busy = False
        if self._session.recording is self._recording:
            self._session.futures = futures
        if not self._result.is_deleted:
            with self._result.clear():
                self._draw(futures)

    def _draw(self, futures: jobs.Futures) -> None:
        step_s, duration_s = self._recording.step_s, self._recording.simulation.duration_s
        start_s = max(0.0, futures.alarm_s - _STEPS_BEFORE * step_s)
        end_s = min(duration_s, futures.alarm_s + _STEPS_AFTER * step_s)
        series = charts.both_futures(futures, start_s, end_s, step_s)
        text("p", charts.futures_in_words(futures), "futures").props("role=status")
        chart = ui.echart(charts.over_time(series, start_s, end_s, charts.floor_of(series)))
        chart.classes("chart").props('role=img aria-label="Utility in both futures"')
        last = text("p", _CARRIES_ON, "quiet")
        ui.run_javascript(f"getHtmlElement({last.id})?.scrollIntoView({{block: 'nearest'}})")

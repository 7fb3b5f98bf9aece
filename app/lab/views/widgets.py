"""The few building blocks that all views share. Whatever they are given stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import html, ui
from nicegui.element import Element
from nicegui.elements.mixins.text_element import TextElement

from qosdx.lab.work.background import Work
from qosdx.terminal import cell

_FIELD = "dense outlined options-dense no-error-icon hide-bottom-space stack-label"


def text(tag: str, words: str = "", classes: str = "") -> TextElement:
    """An HTML element whose text can change."""
    return TextElement(tag=tag, text=words).classes(classes)


def box(classes: str, tag: str = "div") -> Element:
    return Element(tag).classes(classes)


def button(
    words: str, click: Callable[..., Any], *, main: bool = False, icon: str | None = None
) -> ui.button:
    """`main` marks the one that a student most likely wants."""
    made = ui.button(words, on_click=click, icon=icon)
    return made.props(f"no-caps {'unelevated' if main else 'flat'}")


def single_click(words: str, click: Callable[[], Any]) -> ui.button:
    """A button that ignores the second click of a double click."""
    made = ui.button(words).props("no-caps flat")
    return made.on("click", click, js_handler="(event) => event.detail < 2 && emit()")


def choice(label: str, options: Any, value: Any) -> ui.select:
    return ui.select(options, label=label, value=value).props(_FIELD)


def number(label: str, value: float | None) -> ui.number:
    return ui.number(label, value=value).props(f"{_FIELD} step=any")


def problem() -> TextElement:
    """A place for an error that belongs to no single field. Screen readers announce it."""
    return text("p", "", "problem").props("role=alert")


def meter(words: str, share: float) -> TextElement:
    """A bar that is filled to a share of its length."""
    return text("div", words, "meter").style(f"--filled: {share:.0%}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    """Numbers stand to the right."""
    body = list(rows)
    sides = [
        "number" if any(_is_number(row[at]) for row in body) else "" for at in range(len(header))
    ]
    with box("", "table") as made:
        with html.thead(), html.tr():
            for name, side in zip(header, sides, strict=True):
                text("th", name, side)
        with html.tbody():
            for row in body:
                with html.tr():
                    for value, side in zip(row, sides, strict=True):
                        text("td", cell(value), side)
    return made


def _is_number(value: object) -> bool:
    """A number may be given as text, to fix its decimals."""
    return isinstance(value, int | float) or bool(re.fullmatch(r"\d+\.\d+", str(value)))


def mark(element: Element, kind: str, **states: bool) -> None:
    """Give an element the CSS class of its `kind`, and those of the states that hold."""
    element.classes(replace=" ".join([kind, *(name for name, holds in states.items() if holds)]))


def open_dialogs() -> list[ui.dialog]:
    """On this page."""
    elements = ui.context.client.elements.values()
    return [each for each in elements if isinstance(each, ui.dialog) and each.value]


@contextmanager
def dialog(title: str, classes: str = "") -> Iterator[ui.dialog]:
    """Opens over the page, and is gone once it is closed."""
    for earlier in open_dialogs():  # as after a double click
        earlier.close()
        earlier.delete()
    with ui.context.client.content, ui.dialog(value=True) as made, box(f"dialog {classes}"):
        made.props("transition-duration=0").on("hide", made.delete)
        made.props["aria-label"] = title
        with box("spread"):
            text("h2", title)
            button("Close", made.close)
        yield made


class Redrawn:
    """A part of the page that is drawn anew only when its `key` has changed."""

    def __init__(self, draw: Callable[[], None], classes: str = "stack") -> None:
        self._draw = draw
        self.element = box(classes)
        self._key: object = object()

    def update(self, key: object) -> None:
        if key != self._key:
            self._key = key
            with self.element.clear():
                self._draw()


class ProgressBar:
    """How a tab's long job stands, or why it failed."""

    def __init__(self) -> None:
        self._words = text("p", "", "quiet")
        self._bar = ui.linear_progress(show_value=False).props(
            "instant-feedback aria-label=Progress"
        )
        self._problem = problem()

    def update(self, work: Work) -> None:
        self._words.text, self._problem.text = work.doing, work.error
        self._bar.visible, self._bar.value = bool(work.doing), work.share

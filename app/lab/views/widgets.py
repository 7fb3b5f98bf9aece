"""The building blocks that all views share.

As always in NiceGUI, an element joins the page where it is made, inside the enclosing `with` block.
The classes are those of lab.css. Text is never read as HTML, so a name in an uploaded scenario
cannot put markup on the page.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import html, ui
from nicegui.element import Element
from nicegui.elements.mixins.text_element import TextElement

from qosdx.lab.work.background import Work
from qosdx.terminal import cell

# These properties give all fields one compact look in Quasar, the library under NiceGUI.
_FIELD = "dense outlined options-dense no-error-icon hide-bottom-space stack-label"


def text(tag: str, words: str = "", classes: str = "") -> TextElement:
    """Return a new HTML element, such as a "p" or an "h3", whose text can be changed later."""
    return TextElement(tag=tag, text=words).classes(classes)


def box(classes: str, tag: str = "div") -> Element:
    """Return a new container with these CSS classes, to be filled in a `with` block."""
    return Element(tag).classes(classes)


def button(
    words: str, click: Callable[..., Any], *, main: bool = False, icon: str | None = None
) -> ui.button:
    """Return a new button.

    Args:
        words: The button's label.
        click: The function to call at a click.
        main: Whether to highlight the button as the one that a student most likely wants.
        icon: The name of a Material icon to show before the label.
    """
    made = ui.button(words, on_click=click, icon=icon)
    return made.props(f"no-caps {'unelevated' if main else 'flat'}")


def single_click(words: str, click: Callable[[], Any]) -> ui.button:
    """Return a new button that ignores the second click of a double click."""
    made = ui.button(words).props("no-caps flat")
    return made.on("click", click, js_handler="(event) => event.detail < 2 && emit()")


def choice(label: str, options: Any, value: Any) -> ui.select:
    """Return a new drop-down menu.

    Args:
        label: The words above the menu.
        options: A list of values, or a dictionary from values to their labels.
        value: The value that is chosen at first, or None.
    """
    return ui.select(options, label=label, value=value).props(_FIELD)


def number(label: str, value: float | None) -> ui.number:
    """Return a new field for a number, which is empty at first if `value` is None."""
    return ui.number(label, value=value).props(f"{_FIELD} step=any")


def problem() -> TextElement:
    """Return a new place for an error that belongs to no field. Screen readers announce it."""
    return text("p", "", "problem").props("role=alert")


def meter(words: str, share: float) -> TextElement:
    """Return a new bar with words on it, which is filled to a share of its length, from 0 to 1."""
    return text("div", words, "meter").style(f"--filled: {share:.0%}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    """Return a new table, in which each column that has a number is aligned to the right."""
    body = list(rows)
    sides = []  # Each column gets the CSS class that aligns it.
    for column in range(len(header)):
        has_number = any(_is_number(row[column]) for row in body)
        sides.append("number" if has_number else "")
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
    """Return whether a value is a number, or text such as "1.50" that fixes a number's decimals."""
    return isinstance(value, int | float) or bool(re.fullmatch(r"\d+\.\d+", str(value)))


def mark(element: Element, kind: str, **states: bool) -> None:
    """Replace an element's CSS classes.

    Args:
        element: The element to change.
        kind: The classes that the element always has.
        **states: Further classes, each of which it gets only if the value is true.
    """
    element.classes(replace=" ".join([kind, *(name for name, holds in states.items() if holds)]))


def open_dialogs() -> list[ui.dialog]:
    """Return the dialogs that are open on the current page."""
    elements = ui.context.client.elements.values()
    return [each for each in elements if isinstance(each, ui.dialog) and each.value]


@contextmanager
def dialog(title: str, classes: str = "") -> Iterator[ui.dialog]:
    """Open a dialog over the page, in place of any that is open. Closing it deletes it.

    Args:
        title: The dialog's heading.
        classes: Further CSS classes, such as "broad".

    Yields:
        The dialog, whose `value` is true while it is open. The `with` block makes its content.
    """
    for earlier in open_dialogs():  # A double click would otherwise open two dialogs.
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
    """A part of the page that is drawn anew only when what it shows has changed.

    Args:
        draw: A function that makes the part's elements.
        classes: The CSS classes of the container.

    Attributes:
        element: The container.
    """

    def __init__(self, draw: Callable[[], None], classes: str = "stack") -> None:
        self._draw = draw
        self.element = box(classes)
        self._key: object = object()

    def update(self, key: object) -> None:
        """Clear the part and draw it again, unless `key` equals that of the last call.

        Args:
            key: Any value that changes whenever the part's content should.
        """
        if key != self._key:
            self._key = key
            with self.element.clear():
                self._draw()


class ProgressBar:
    """Shows how far a background job has come, or why it failed."""

    def __init__(self) -> None:
        self._words = text("p", "", "quiet")
        self._bar = ui.linear_progress(show_value=False).props(
            "instant-feedback aria-label=Progress"
        )
        self._problem = problem()

    def update(self, work: Work) -> None:
        """Show the job's present state. The bar is hidden while no job is running."""
        self._words.text, self._problem.text = work.doing, work.error
        self._bar.visible, self._bar.value = bool(work.doing), work.share

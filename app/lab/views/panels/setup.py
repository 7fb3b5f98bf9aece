"""The Set-up panel, in which a student chooses the next run.

Picking or uploading a scenario starts a run of it at once. The manager, seed, load, scheduler and
monitors take effect only when the student presses "Start a new run".
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nicegui import events, ui

from qosdx.core.errors import InputError
from qosdx.lab import limits, opening, words
from qosdx.lab.game.rounds import new_round
from qosdx.lab.session import Session
from qosdx.lab.setups import YOU, FieldError, Setup, managers_for, whole
from qosdx.lab.views import starting
from qosdx.lab.views.widgets import box, button, choice, mark, number, problem, text
from qosdx.scenarios import Scenario

_AS_GIVEN = ""  # This entry in the menu of schedulers keeps those of the scenario.


class SetupPanel:
    """A form with the settings of the run on the page, which marks each field that was changed."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._setup: Setup | None = None  # The form was last filled in from this set-up.
        self._in_use: dict[str, Any] = {}  # The run on the page has these values of the fields.
        self._bases: list[Scenario] = []  # The values of the scenarios' menu index this list.
        with box("stack"):
            with box("spread"):
                self._scenario = choice("Scenario", {}, None).classes("grow")
                self._build_upload()
            self._problem = problem()
            self._description = text("p", "", "quiet")
            self._build_fields()
            self._repeat = ui.checkbox("Repeat the faults that I injected", value=True)
            self._repeat.props("dense")
            self._unused = text("p", "", "unused").props("role=status")
            button("Start a new run", self._start, main=True)
        self._scenario.on_value_change(self._picked)
        typed_before_a_reload = session.unused
        self.update()
        for name, field in self._fields.items():
            field.on_value_change(self._changed)
            field.value = typed_before_a_reload.get(name, field.value)

    def _build_upload(self) -> None:
        """Make a hidden upload element, and a button that opens its file picker."""
        self._upload = ui.upload(
            auto_upload=True,
            max_file_size=limits.UPLOAD_BYTES,
            on_upload=self._uploaded,
            on_rejected=lambda: self._problem.set_text(opening.TOO_LARGE),
        ).classes("unseen")
        # A browser opens its file picker only in direct response to a click, so this is JavaScript.
        pick = f"() => getElement({self._upload.id}).$refs.qRef.pickFiles()"
        button("Open a file", lambda: None, icon="folder_open").on("click", js_handler=pick)

    def _build_fields(self) -> None:
        names = self._session.parts.names("scheduler")
        schedulers = {name: words.SCHEDULERS.get(name, name) for name in names}
        with box("fields"):
            self._manager = choice("Manager", {}, None).classes("wide")
            self._fields = {
                "manager": self._manager,
                "seed": number("Seed", None),
                "load_pct": number("Load (% of the scenario's)", None),
                "scheduler": choice(
                    "Scheduler", {_AS_GIVEN: "as in the scenario"} | schedulers, None
                ),
                "noise_pct": number("Noise of the monitors (%)", None),
                "monitors": choice("Monitors", words.MONITORS, None).classes("wide"),
            }

    def update(self) -> None:
        """Fill in the form if a new run has started, and mark the fields that differ from it."""
        session, recording = self._session, self._session.recording
        self._description.visible = not session.game  # A description may give the faults away.
        self._repeat.visible = bool(recording.own_faults)
        managers = self._managers()
        if managers != self._manager.options:
            self._manager.set_options(managers)
        if self._setup is not recording.setup:
            self._fill(recording.setup)
        self._mark_unused()

    def _managers(self) -> dict[str, str]:
        """Return the options of the menu of managers, including the student's own diagnosers."""
        setup = self._session.recording.setup
        models = [lesson.name for lesson in self._session.lessons]
        if setup.manager == "diagnosed":
            models.append(setup.model_name)
        managers = managers_for(setup.base) | {name: f"your {name}" for name in models}
        return managers | ({YOU: "you, in the game"} if setup.manager == YOU else {})

    def _fill(self, setup: Setup) -> None:
        """Fill in a new run's settings. If they are those of the last run, what was typed stays."""
        before, self._setup = self._setup, setup
        self._bases = self._session.scenarios()
        names = dict(enumerate(base.name for base in self._bases))
        self._scenario.set_options(names, value=self._bases.index(setup.base))
        self._description.text, self._problem.text = setup.base.file.description, ""
        in_use = {
            "manager": setup.model_name if setup.manager == "diagnosed" else setup.manager,
            "seed": setup.seed,
            "load_pct": setup.load_pct,
            "scheduler": setup.scheduler or _AS_GIVEN,
            "noise_pct": _noise_pct(setup.base) if setup.noise_pct is None else setup.noise_pct,
            "monitors": setup.detail,
        }
        if before is None or before.base is not setup.base or in_use != self._in_use:
            for name, field in self._fields.items():
                field.value, field.error = in_use[name], None
        self._in_use = in_use

    def _changed(self) -> None:
        """Clear all errors, since an edit may have mended one that is shown at another field."""
        for field in self._fields.values():
            field.error = None
        self._mark_unused()

    def _mark_unused(self) -> None:
        """Highlight the fields whose values the run does not use, and tell the session."""
        values = {name: field.value for name, field in self._fields.items()}
        unused = {name: value for name, value in values.items() if value != self._in_use[name]}
        for name, field in self._fields.items():
            mark(field, "wide" if "wide" in field.classes else "", changed=name in unused)
        self._session.unused = unused
        self._unused.text = self._session.unused_in_words()

    def _picked(self) -> None:
        """Start a run of the scenario that was picked in the menu."""
        base, now = self._bases[self._scenario.value], self._session.recording.setup.base
        if base is not now:
            # The menu goes back until the new run has started, since the student may decline it.
            self._scenario.value = self._bases.index(now)
            self._begin(lambda: Setup.of(base), self._refresh)

    async def _uploaded(self, event: events.UploadEventArguments) -> None:
        data, parts = await event.file.read(), self._session.parts
        self._upload.reset()
        self._begin(lambda: Setup.of(opening.uploaded(data, event.file.name, parts)), self._refresh)

    def _start(self) -> None:
        def play() -> None:
            self._session.play()
            self._refresh()

        self._begin(self._chosen, play)

    def _begin(self, setup: Callable[[], Setup], then: Callable[[], None]) -> None:
        """Start a run of the set-up that `setup` returns, and call `then` once it has started.

        A mistake is shown beside its field, or else below the scenario, and leaves the run and
        the form as they are.
        """
        self._problem.text = ""
        for field in self._fields.values():
            field.error = None

        def show_caveats() -> None:
            """Call `then`, and show any warnings from loading, such as a SimSo file can give."""
            then()
            self._problem.text = "\n".join(dict.fromkeys(str(each.message) for each in caveats))

        try:
            with warnings.catch_warnings(record=True, action="always") as caveats:
                starting.start(self._session, setup(), show_caveats)
        except FieldError as error:
            self._fields[error.field].error = str(error)
        except InputError as error:
            self._problem.text = str(error)

    def _chosen(self) -> Setup:
        """Return the set-up that the form describes.

        Raises:
            FieldError: If a field's number is out of range.
            InputError: If the student is to be the manager, and the round cannot be set up.
        """
        session = self._session
        values = {name: field.value for name, field in self._fields.items()}
        now = session.recording.setup
        noise_pct = whole("noise_pct", values["noise_pct"], limits.NOISE_PCT)
        setup = Setup(
            now.base,
            values["manager"],
            seed=whole("seed", values["seed"], limits.SEEDS),
            load_pct=whole("load_pct", values["load_pct"], limits.LOAD_PCT),
            scheduler=values["scheduler"] or None,
            noise_pct=None if noise_pct == _noise_pct(now.base) else noise_pct,
            faults=session.recording.own_faults if self._repeat.value else (),
            replays=now.replays,
        ).with_monitors(values["monitors"])
        if setup.manager == YOU:
            return new_round(setup, setup.seed, is_helped=now.is_helped)
        # In the menu of managers, a student's diagnoser stands under its own name.
        models = {now.model_name: now.model}
        for lesson in session.lessons:
            models[lesson.name] = lesson.trained.model
        if setup.manager in models:
            return replace(
                setup, manager="diagnosed", model=models[setup.manager], model_name=setup.manager
            )
        return setup


def _noise_pct(base: Scenario) -> int:
    return round(100 * base.file.monitors.noise)

"""The form for the next run: scenario, seed, load, scheduler, monitors and manager."""

import warnings
from collections.abc import Callable

from nicegui import events, ui

from qosdx.core.errors import InputError
from qosdx.lab import limits, opening, words
from qosdx.lab.session import Session
from qosdx.lab.setups import MANAGERS, YOU, FieldError, Setup, whole
from qosdx.lab.views.widgets import box, button, choice, number, problem, text
from qosdx.scenarios import Scenario
from qosdx.scenarios.files.scenario import bundled_names
from qosdx.sim.schedulers import SCHEDULERS

_AS_GIVEN = ""


class SetupPanel:
    """It is filled in anew whenever a run begins."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._filled_from: object = None
        self._bases: list[Scenario] = []
        with box("stack"):
            with box("spread"):
                self._scenario = choice("Scenario", {}, None).classes("grow")
                self._build_upload()
            self._problem = problem()
            self._description = text("p", "", "quiet")
            self._build_fields()
            self._repeat = ui.checkbox("Repeat the faults that I injected", value=True).props(
                "dense"
            )
            button("Start a new run", self._start, main=True)
        self._scenario.on_value_change(self._picked)

    def _build_upload(self) -> None:
        self._upload = ui.upload(
            auto_upload=True,
            max_file_size=limits.UPLOAD_BYTES,
            on_upload=self._uploaded,
            on_rejected=lambda: self._problem.set_text(opening.TOO_LARGE),
        ).classes("unseen")
        pick = f"() => getElement({self._upload.id}).$refs.qRef.pickFiles()"  # only a click may
        button("Open a file", lambda: None, icon="folder_open").on("click", js_handler=pick)

    def _build_fields(self) -> None:
        schedulers = {_AS_GIVEN: "as in the scenario"} | {name: name for name in SCHEDULERS}
        with box("fields"):
            self._fields = {
                "manager": choice("Manager", MANAGERS, None).classes("wide"),
                "seed": number("Seed", None),
                "load_pct": number("Load (% of the scenario's)", None),
                "scheduler": choice("Scheduler", schedulers, None),
                "noise_pct": number("Noise of the monitors (%)", None),
                "monitors": choice("Monitors", words.MONITORS, None).classes("wide"),
            }

    def update(self) -> None:
        recording = self._session.recording
        self._description.visible = not self._session.hides_faults  # it may name them
        self._repeat.visible = bool(recording.own_faults)
        if self._filled_from is not recording:
            self._filled_from = recording
            self._fill(recording.setup)

    def _fill(self, setup: Setup) -> None:
        self._bases = list(
            dict.fromkeys([*self._session.opened, *map(opening.bundled, bundled_names())])
        )
        names = dict(enumerate(base.name for base in self._bases))
        self._scenario.set_options(names, value=self._bases.index(setup.base))
        self._description.text, self._problem.text = setup.base.file.description, ""
        monitors = setup.base.file.monitors
        values = {
            "manager": "blind" if setup.manager == YOU else setup.manager,
            "seed": setup.seed,
            "load_pct": setup.load_pct,
            "scheduler": setup.scheduler or _AS_GIVEN,
            "noise_pct": round(100 * monitors.noise)
            if setup.noise_pct is None
            else setup.noise_pct,
            "monitors": setup.detail,
        }
        for name, field in self._fields.items():
            field.value, field.error = values[name], None

    def _picked(self) -> None:
        base = self._bases[self._scenario.value]
        if base is not self._session.recording.setup.base:
            self._begin(lambda: Setup.of(base))

    async def _uploaded(self, event: events.UploadEventArguments) -> None:
        data = await event.file.read()
        self._upload.reset()
        self._begin(lambda: Setup.of(opening.uploaded(data, event.file.name)))

    def _start(self) -> None:
        if self._begin(self._chosen):
            self._session.play()
            self._refresh()

    def _begin(self, setup: Callable[[], Setup]) -> bool:
        """A mistake is shown beside its field, and leaves the run and the form as they are."""
        self._problem.text = ""
        for field in self._fields.values():
            field.error = None
        try:
            with warnings.catch_warnings(record=True, action="always") as caveats:
                self._session.start(setup())
        except FieldError as error:
            self._fields[error.field].error = str(error)
            return False
        except InputError as error:
            self._problem.text = str(error)
            return False
        self._refresh()
        self._problem.text = "\n".join(str(each.message) for each in caveats)  # as of a SimSo file
        return True

    def _chosen(self) -> Setup:
        session, values = self._session, {name: field.value for name, field in self._fields.items()}
        base = session.recording.setup.base
        noise_pct = whole("noise_pct", values["noise_pct"], limits.NOISE_PCT)
        return Setup(
            base,
            values["manager"],
            seed=whole("seed", values["seed"], limits.SEEDS),
            load_pct=whole("load_pct", values["load_pct"], limits.LOAD_PCT),
            scheduler=values["scheduler"] or None,
            noise_pct=None if noise_pct == round(100 * base.file.monitors.noise) else noise_pct,
            faults=session.recording.own_faults if self._repeat.value else (),
            model=session.lessons[-1].trained.model if session.lessons else None,
        ).with_monitors(values["monitors"])

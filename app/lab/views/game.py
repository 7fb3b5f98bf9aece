"""Be the manager: the question at each alarm and, at the end, the truth and the score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qosdx.lab import limits, words
from qosdx.lab.game import Game
from qosdx.lab.session import Session
from qosdx.lab.setups import YOU, FieldError, whole
from qosdx.lab.views.alarm import show_readings
from qosdx.lab.views.by_hand import ActionForm
from qosdx.lab.views.widgets import ProgressBar, Redrawn, box, button, choice, number, table, text
from qosdx.live.narrator import headline
from qosdx.system.causes import HEALTHY

_RULES = (
    "The faults are hidden, and the run pauses at each new alarm. You name its cause and pick an "
    "action. At the end you see the truth, and how other managers did on the same faults."
)
_RIVALS = {"heuristic": "diagnosed, untrained", "diagnosed": "diagnosed, by a tree"}


class GamePanel:
    """Shows the rules, a question, or the score."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        with box("stack"):
            self._progress = ProgressBar()
            self._body = Redrawn(self._draw)

    def update(self) -> None:
        session, game = self._session, self._session.game
        stands = (len(game.answers), bool(game.waiting), len(game.rivals)) if game else None
        self._body.update((session.recording, session.hides_faults, stands))
        self._progress.update(session.scoring)

    def _draw(self) -> None:
        session, game = self._session, self._session.game
        if game is None:
            text("p", _RULES)
            self._draw_start("Take over")
        elif session.recording.result:
            self._draw_score(game, session.recording.result.totals)
        elif game.waiting:
            self._draw_question(game, game.waiting[0])
        else:
            text("p", _RULES)
            text(
                "p",
                f"Alarms answered: {len(game.answers)}. Click a task to act at any time.",
                "quiet",
            )

    def _draw_start(self, words_on_button: str) -> None:
        """The game takes this run's set-up, with a seed whose faults the student has not seen."""
        session, setup = self._session, self._session.recording.setup
        with box("fields"):
            seed = number("Seed of the game", (setup.seed + 1) % len(limits.SEEDS))

            def take_over() -> None:
                try:
                    chosen = whole("seed", seed.value, limits.SEEDS)
                except FieldError as error:
                    seed.error = str(error)
                    return
                session.start(replace(setup, manager=YOU, faults=(), seed=chosen))
                session.play()
                self._refresh()

            button(words_on_button, take_over, main=True)
        if setup.base.file.faults.every_ns is None:
            text("p", "This scenario has no random faults. Try classroom instead.", "quiet")

    def _draw_question(self, game: Game, alarm: dict[str, Any]) -> None:
        session, recording = self._session, self._session.recording
        explained = recording.simulation.explain(alarm["alarm"])
        text("h3", f"{self._when(alarm['time_s'])}: {headline(alarm)}").props("role=alert")
        show_readings(alarm, explained)
        file = recording.file
        possible = [*file.faults.causes, *(each.cause for each in file.faults.script), HEALTHY]
        possible += [each.fault for each in file.interventions if each.fault]
        causes = {
            cause: words.fault(cause) for cause in (*recording.kinds, HEALTHY) if cause in possible
        }
        cause = choice("The cause", causes, None)
        cause.on_value_change(lambda: setattr(cause, "error", None))
        here = [
            task
            for task, place in recording.frames[-1].places.items()
            if alarm["node"] in place.nodes
        ]
        tasks = list(dict.fromkeys([*explained.tasks["task"], *here]))
        form = ActionForm(session, tasks, alarm["node"], optional=True)
        done = text("p", "", "quiet")

        def act() -> None:
            if form.carry_out() and game.actions:
                done.text = f"Begun: {'; '.join(game.actions)}."

        def answer() -> None:
            if cause.value is None:
                cause.error = "Name a cause first. A guess will do."
            elif form.carry_out():
                game.answer(cause.value)
                session.look_at(recording.last)
                session.play()
                self._refresh()

        with box("spread"):
            button("Answer and go on", answer, main=True)
            button("Act, and add another action", act)
        button("Ask me no more", lambda: self._give_up(game))

    def _give_up(self, game: Game) -> None:
        game.stop_asking()
        self._session.play(hurry=True)
        self._refresh()

    def _draw_score(self, game: Game, totals: dict[str, Any]) -> None:
        text("h3", f"You named {game.right} of {len(game.answers)} causes right")
        rows = [
            (
                _RIVALS.get(name, name),
                round(own["utility_lost_pct"], 2),
                own["deadline_misses"],
                own["actions"],
            )
            for name, own in ({YOU: totals} | game.rivals).items()
        ]
        table(
            ["Manager", "Utility lost %", "Misses", "Actions"], sorted(rows, key=lambda row: row[1])
        )
        if game.answers:
            text("h3", "Your answers")
            answers = [
                (
                    self._when(each.time_s),
                    each.about,
                    each.named,
                    "\u2713" if each.named == each.cause else each.cause,
                )
                for each in game.answers
            ]
            table(["Time", "Alarm on", "You said", "Truth"], answers)
        text("h3", "The faults")
        faults = self._session.recording.faults.values()
        table(
            ["From", "Fault", "On"],
            [(self._when(f.start_s), f.cause, f.target or "the cluster") for f in faults],
        )
        self._draw_start("Play again")

    def _when(self, time_s: float) -> str:
        return self._session.recording.when(time_s)

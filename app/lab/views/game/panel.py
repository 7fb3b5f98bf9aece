"""The Game panel, in which the student takes over as the manager for one run, called a round.

Before a round, and while it plays, the panel shows the rules. When the round pauses, it shows a
question, the feedback on an answer, or the end of a fault. After the round it shows the score.
"""

from collections.abc import Callable

from nicegui import ui

from qosdx.core.errors import InputError
from qosdx.lab import limits, words
from qosdx.lab.game.play import Feedback, Game, Puzzle
from qosdx.lab.game.rounds import new_round
from qosdx.lab.recording import FaultSpan, Recording
from qosdx.lab.session import Session
from qosdx.lab.setups import FieldError, whole
from qosdx.lab.views import starting
from qosdx.lab.views.game.feedback import show_end_of, show_feedback
from qosdx.lab.views.game.question import QuestionForm
from qosdx.lab.views.game.score import show_deeds, show_score
from qosdx.lab.views.widgets import ProgressBar, Redrawn, box, button, number, problem, text

_AIM = "Your aim is to lose less utility than the automatic managers, which meet the same faults."
_RULES = (
    "The faults are hidden. The run pauses at up to ten alarms: name the cause, and act. You then "
    "learn the truth, and later when the fault has ended. You can click a task to act at any time."
)
_MOST_TASKS = 12  # The panel lists the worth of this many tasks, the most valuable first.


class GamePanel:
    """Shows the part of the game that the round has come to."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        with box("stack"):
            self._progress = ProgressBar()
            self._body = Redrawn(self._draw)

    def update(self) -> None:
        """Redraw the panel if the round has moved on. Otherwise its forms keep what was chosen."""
        session, game = self._session, self._session.game
        deeds = session.recording.deeds
        state: object = None  # The panel is redrawn whenever this value changes.
        if game and game.waiting:
            # An action redraws feedback, but not a question, whose form would lose its choices.
            actions = 0 if game.puzzle else len(deeds)
            state = game.waiting[0], actions
        elif game:
            ended = sum(deed.end_s is not None for deed in deeds)
            state = len(game.rivals), bool(session.scoring.doing), len(deeds), ended
        self._body.update((session.recording, session.hides_faults, state))
        self._progress.update(session.scoring)

    def _draw(self) -> None:
        session, game = self._session, self._session.game
        if game is None:
            self._draw_rules()
            self._draw_start("Take over")
            self._draw_worths()
        elif session.recording.result:
            show_score(session, game, lambda: self._draw_start("Play again"))
        elif game.waiting:
            self._draw_stop(game)
        else:
            self._draw_rules()
            show_deeds(session.recording)
            self._draw_worths()

    def _draw_stop(self, game: Game) -> None:
        """Draw what the round has paused for: a question, feedback, or the end of a fault."""
        stop, recording = game.waiting[0], self._session.recording
        if isinstance(stop, Puzzle):
            QuestionForm(self._session, game, stop, self._refresh)
            return
        if isinstance(stop, Feedback):
            show_feedback(recording, stop)
        else:
            show_end_of(recording, stop)

        def go_on() -> None:
            # The second click of a double click must not dismiss the next entry too.
            if game.waiting[:1] == [stop]:
                game.go_on()
                self._session.look_at(recording.last)
                self._session.play()
                self._refresh()

        _tell_of_crowded_nodes(recording, self._session.known_faults())
        button("Go on", go_on, main=True).classes("takes-focus")

    def _draw_rules(self) -> None:
        costs = self._session.recording.file.actions
        text("h3", _AIM)
        text("p", _RULES)
        text(
            "p",
            f"A task earns nothing while it is down: {words.span(costs.migration_ns)} for a move, "
            f"and {words.span(costs.restart_ns)} for a restart or a rescue from a crashed node. A "
            f"new replica needs {words.span(costs.migration_ns)} too, and adds "
            f"{costs.replica_overhead:.0%} to the task's work.",
        )

    def _draw_worths(self) -> None:
        worths = sorted(self._session.recording.worth.items(), key=lambda each: -each[1])
        text("h3", "What each task is worth, of all utility")
        with box("worths"):
            for task, worth in worths[:_MOST_TASKS]:
                text("span", f"{task} {worth:.0%}")
        if len(worths) > _MOST_TASKS:
            text("p", "Click any other task to see its worth.", "quiet")

    def _draw_start(self, words_on_button: str) -> None:
        """Draw the form that starts a round with the set-up of the run on the page.

        It suggests the next seed, because the student may have seen this seed's faults.
        """
        session, setup = self._session, self._session.recording.setup

        def play() -> None:
            session.play()
            self._refresh()

        def take_over() -> None:
            trouble.text = session.unused_in_words(besides=("manager", "seed"))
            if trouble.text:
                return
            try:
                chosen = whole("seed", seed.value, limits.SEEDS)
                next_round = new_round(setup, chosen, is_helped=bool(helped.value))
                if session.game:  # The student has seen the score, and asks for another round.
                    session.start(next_round)
                    play()
                else:
                    starting.start(session, next_round, play)
            except FieldError as error:
                seed.error = str(error)
            except InputError as error:
                trouble.text = str(error)

        helped = ui.checkbox(
            "Let the planner set the levels for me", value=not session.game or setup.is_helped
        )
        helped.props("dense")
        with box("fields"):
            seed = number("Seed of the game", (setup.seed + 1) % len(limits.SEEDS))
            button(words_on_button, take_over, main=True).classes("usual")
        trouble = problem()
        faults = setup.base.file.faults
        if faults.every_ns is None:
            text("p", "This scenario has few faults or none. Try classroom for more.", "quiet")


def _tell_of_crowded_nodes(recording: Recording, known: list[FaultSpan]) -> None:
    """Name the nodes that would be overloaded if all of their tasks were at top levels.

    Lower levels end the misses and the alarms, but go on costing utility, which is easy to miss.
    A node is not named if one of its tasks has a `known` fault that a restart would end.
    """
    frame = recording.frames[-1]
    live = [fault for fault in known if fault.end_s > frame.time_s]
    to_restart = [fault.target for fault in live if recording.kinds[fault.cause].ends_on_restart]
    in_need_of_restart: set[str] = set()
    for task, place in frame.places.items():
        if task in to_restart:
            in_need_of_restart.update(place.nodes)
    crowded = [
        f"{node} ({pct:.0f}%)"
        for node, pct in zip(recording.nodes, frame.full_demand_pct, strict=True)
        if round(pct) > 100 and node not in in_need_of_restart
    ]
    if crowded:
        text(
            "p",
            f"At top levels, these nodes would be overloaded: {', '.join(crowded)}. Before you go "
            "on, you can click a task there, and move it to a node with room.",
            "quiet",
        )

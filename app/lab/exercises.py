"""The texts of the lab's guided exercises. docs/guides/teaching.md has their answers."""

from typing import NamedTuple


class Exercise(NamedTuple):
    """A guided exercise: the run with which it begins, and its instructions.

    Attributes:
        title: The words on the button that begins it.
        scenario: The name of the run's bundled scenario.
        manager: The run's manager, or "you" for a round of the game.
        seed: The run's seed.
        panel: The name of the side panel that is open at first.
        steps: The instructions, which the page shows one at a time.
    """

    title: str
    scenario: str
    manager: str
    seed: int
    panel: str
    steps: tuple[str, ...]


WELCOME = (
    "Each card is a node, which runs tasks whose jobs have deadlines. Press Play, and click a task "
    "or a node to break it. Or let one of the three exercises lead you through the lab."
)
EXERCISES = (
    Exercise(
        "Break it",
        scenario="first-look",
        manager="none",
        seed=0,
        panel="Set-up",
        steps=(
            "Press Play. Nobody manages this cluster. At 15 s the input of video triples. Which "
            "tasks miss their deadlines, and how much utility is lost by the end?",
            "Drag the slider under the timeline back to 20 s, and press Gantt chart. Why does "
            "control miss deadlines, though nothing is wrong with it?",
            "In Set-up choose the scheduler rm, press Start a new run, and play it. Who misses "
            "now? The dashed line is your last run.",
            "Choose edf again and the manager blind, which acts without knowing the cause, and "
            "run. Open the first alarm. What did it choose? Try another answer: can you do "
            "better?",
            "Under Losses, see where the utility went. Then restart, click the node right, and "
            "inject a CPU hog. What does the manager do now? Compare all your runs under Runs.",
        ),
    ),
    Exercise(
        "Be the manager",
        scenario="classroom",
        manager="you",
        seed=56,  # This seed has faults of many kinds, and following the advice wins its round.
        panel="Game",
        steps=(
            "The faults are hidden, and you are the manager. Press Play. At each question, read "
            "what the monitors show, name a cause, and act. The planner sets the levels for you.",
            "Hints: more input is a surge, and dearer items are heavy input. CPU outside jobs is "
            "a runaway. If all tasks of a node are slower, it is throttled.",
            "A restart cures what lives inside a task. A node's fault stays behind when a task "
            "moves. At each pause, move tasks off any node that needs over 100% at top levels.",
            "At the end, look at your rank, and under Losses at what your actions cost. Then play "
            "again with the next seed.",
        ),
    ),
    Exercise(
        "Train a diagnoser",
        scenario="classroom",
        manager="blind",
        seed=9,
        panel="Train",
        steps=(
            "Train a tree with rich monitors, and then knn. Compare their confusion matrices and "
            "their times. Do they beat the untrained rules?",
            "Put the tree in the loop, open an alarm, and follow the path through the tree. Then, "
            "under Train, try it on 30 seeds. Does it lose less than blind, which has no "
            "diagnosis?",
            "In Set-up choose confusable-stateful-lasting. Its monitors are plain, and a restart "
            "takes 40 s. Train a tree on 400 episodes. Which causes does it mix up, and why those?",
            "Put that tree in the loop, and run to the end. Under Suspects, choose one that was "
            "probed. What did the probe change?",
            "Under Train, try that tree on 30 seeds. Does it beat blind now? Does it beat the "
            "untrained rules? Why was one seed not enough?",
        ),
    ),
)

"""The guided exercises. docs/teaching.md has their answers."""

from typing import NamedTuple


class Exercise(NamedTuple):
    """It begins with a run of this scenario, manager and seed, and with one panel open."""

    title: str
    scenario: str
    manager: str
    seed: int
    panel: str
    steps: tuple[str, ...]


WELCOME = (
    "Each card is a node, which runs tasks that have deadlines. Press Play, and click a task or a "
    "node to break it. Or let one of the three exercises lead you through the lab."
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
            "Choose the scheduler edf again and the manager blind, and run. Under Alarms, open the "
            "first alarm. What did the planner consider, and what did it choose?",
            "Restart, click the node right, and inject cpu_hog. What does the manager do now? "
            "Compare all your runs under Runs.",
        ),
    ),
    Exercise(
        "Be the manager",
        scenario="classroom",
        manager="you",
        seed=8,  # three faults, well apart; the next seed is harder
        panel="Be the manager",
        steps=(
            "The faults are hidden, and you are the manager. Press Play. At each alarm, read what "
            "the monitors show, name a cause, and pick an action.",
            "Hints: more input is a surge, and dearer items are heavy_input. CPU outside jobs is "
            "a runaway. If all tasks of a node are slower, it is throttled.",
            "A restart cures what lives inside a task. A node's fault stays behind when a task "
            "moves. You can click a task at any time, as to raise its level again.",
            "At the end, look at your score. Which causes did you confuse? Where did the other "
            "managers gain on you, though some never named a cause?",
        ),
    ),
    Exercise(
        "Train a diagnoser",
        scenario="classroom",
        manager="blind",
        seed=9,
        panel="Train",
        steps=(
            "Press To the end, to have the blind manager's result. Then train a tree with rich "
            "monitors. Does it beat the untrained rules?",
            "Press Put it in the loop, and play. Open an alarm, and follow the path through the "
            "tree. Is less utility lost than without a diagnosis?",
            "Train knn with the same monitors, and compare the two in accuracy and in time. Then "
            "try k = 1 and k = 51.",
            "Train the tree with plain monitors. Which causes does its confusion matrix mix up "
            "now, and why those?",
        ),
    ),
)

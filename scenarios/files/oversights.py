"""Finds oversights: keys that are valid but have no effect, such as a fault after the run ends.

An oversight is seldom what the author meant, so loading a scenario warns of it.
"""

from collections.abc import Iterator

from qosdx.core.units import format_duration
from qosdx.core.wording import listed
from qosdx.scenarios.files.schema import ScenarioFile, names
from qosdx.system.spec import FIXED_PRIORITIES


def oversights(file: ScenarioFile) -> Iterator[str]:
    """Yield a warning for each kind of key without an effect, with its places and the remedy."""
    late = list(_too_late(file))
    if late:
        yield (
            f"The run ends at {format_duration(file.duration_ns)}, too early for {listed(late)}. "
            "Raise duration, or choose an earlier time."
        )
    unsent = list(_unsent(file))
    if unsent:
        yield (
            f"message_kb has no effect in {listed(unsent)}: only a stage that has a next stage "
            "sends messages. Move the key to the stage that sends, or remove it."
        )
    unranked = list(dict.fromkeys(_without_priorities(file)))
    if unranked:
        yield (
            f'spin = "priority" has no effect under {listed(unranked)}, where a task has no fixed '
            f"priority. Choose one of the schedulers {listed(FIXED_PRIORITIES)}, or remove the key."
        )


def _without_priorities(file: ScenarioFile) -> Iterator[str]:
    """Yield the scheduler of each node that has spin = "priority" but no fixed priorities."""
    for table in file.node_tables:
        if table.spin == "priority" and table.scheduler not in FIXED_PRIORITIES:
            yield table.scheduler


def _too_late(file: ScenarioFile) -> Iterator[str]:
    """Yield the keys whose times a run never reaches.

    At the run's last instant an intervention still happens, but a fault or an arrival does not.
    """
    for number, intervention in enumerate(file.interventions, 1):
        if intervention.at_ns > file.duration_ns:
            yield f"interventions.{number}.at"
    for number, fault in enumerate(file.faults.script, 1):
        if fault.at_ns >= file.duration_ns:
            yield f"faults.script.{number}.at"
    for task in file.tasks:
        if task.arrive_ns >= file.duration_ns:
            yield f"tasks.{task.name}.arrive"


def _unsent(file: ScenarioFile) -> Iterator[str]:
    """Yield the tasks that state `message_kb`, but have no next stage to send a message to."""
    senders = {stage for chain in file.chains for stage, _ in chain.pairs}
    for task in file.tasks:
        has_size = task.message_kb or any(level.message_kb for level in task.levels)
        if has_size and senders.isdisjoint(names(task.name, task.count)):
            yield f"tasks.{task.name}"

"""All that happens in a run, in order. The tables and the feed of events are made from it."""

from typing import Any, NamedTuple

from qosdx.rms.service import Case
from qosdx.scenarios.wiring.labels import Truth, truth
from qosdx.sim.cluster import Cluster


class Entry(NamedTuple):
    """One event. Its subject is the record that the part which reports it keeps."""

    time_ns: int
    kind: str
    subject: Any


class Labelled(NamedTuple):
    """An alarm, and what really went on on its node at that moment."""

    case: Case
    truth: Truth


class Log:
    """The injector, the service and the recorder report to `note`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.entries: list[Entry] = []
        self.alarms: list[Labelled] = []  # by their numbers

    def note(self, kind: str, subject: Any) -> None:
        """Record an event that happens now."""
        self.entries.append(Entry(self._cluster.clock.now_ns, kind, subject))
        if kind == "alarm":
            self.alarms.append(Labelled(subject, truth(self._cluster.nodes[subject.alarm.node])))

    def subjects(self, kind: str) -> list[Any]:
        """Of the events of one kind."""
        return [entry.subject for entry in self.entries if entry.kind == kind]

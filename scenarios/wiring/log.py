"""All that happens in a run, in order. The tables and the feed of events are made from it."""

from typing import Any, NamedTuple

from qosdx.rms.beliefs import Target
from qosdx.rms.diagnose.cases import Case, Snapshot
from qosdx.rms.observe.alarms import Alarm
from qosdx.scenarios.wiring.chain_labels import chain_truth
from qosdx.scenarios.wiring.labels import Truth, fault_on, truth
from qosdx.scenarios.wiring.ledger import Ledger
from qosdx.sim.cluster import Cluster
from qosdx.sim.faults.fault import Injection


class LogEntry(NamedTuple):
    """One event. Its subject is the record that the part which reports it keeps."""

    time_ns: int
    kind: str
    subject: Any


class Labelled(NamedTuple):
    """An alarm, and what really went on at that moment."""

    case: Case
    truth: Truth
    faults: dict[Target, Injection | None]  # This is the right answer to each of its snapshots.


class Log:
    """The injector, the service and the recorder report to `note`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._live: list[Injection] = []
        self.ledger = Ledger(cluster)
        self.entries: list[LogEntry] = []
        self.alarms: list[Labelled] = []  # by their numbers

    def note(self, kind: str, subject: Any) -> None:
        """Record an event that happens now."""
        self.entries.append(LogEntry(self._cluster.clock.now_ns, kind, subject))
        if kind == "alarm":
            true = self.truth_at(subject.alarm)
            faults = {each.target: self.fault_on(each, true) for each in subject.snapshots}
            self.alarms.append(Labelled(subject, true, faults))
        elif kind == "fault":
            self._live.append(subject)
            self.ledger.note_fault(subject, has_begun=True)
        elif kind == "fault_end":
            self._live.remove(subject)
            self.ledger.note_fault(subject, has_begun=False)
        elif kind == "action":
            self.ledger.note_action(subject)
        elif kind == "action_end":
            self.ledger.note_action_end(subject)
        elif kind == "sample" and self._live:
            self.ledger.note_sample(subject)

    def truth_at(self, alarm: Alarm) -> Truth:
        """What really goes on now, on the alarm's node or in its chain."""
        on_node = truth(self._cluster.nodes[alarm.node])
        return on_node if alarm.chain is None else chain_truth(self._cluster, alarm.chain, on_node)

    def fault_on(self, snapshot: Snapshot, at_alarm: Truth) -> Injection | None:
        """Return the fault that a snapshot should be diagnosed as, or None if it is healthy."""
        if snapshot.is_of_whole_alarm:
            return at_alarm.injection
        return fault_on(snapshot.target, self._cluster, self._live, at_alarm)

    def subjects(self, kind: str) -> list[Any]:
        """Of the events of one kind."""
        return [entry.subject for entry in self.entries if entry.kind == kind]

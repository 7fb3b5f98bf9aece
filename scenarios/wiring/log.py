"""All that happens in a run, in order. The tables and the feed of events are made from it."""

from typing import Any, NamedTuple

from qosdx.rms.beliefs import Target
from qosdx.rms.diagnose.cases import Case, Snapshot
from qosdx.rms.observe.alarms import Alarm
from qosdx.scenarios.wiring.chain_labels import chain_truth
from qosdx.scenarios.wiring.labels import Truth, fault_on, faults_on, truth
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


class FollowUp(NamedTuple):
    """One period's diagnosis of a task that stands out, and the fault that it really has."""

    time_ns: int
    snapshot: Snapshot
    node: int
    fault: Injection | None


class Log:
    """The injector, the service and the recorder report to `note`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._live: list[Injection] = []
        self.ledger = Ledger(cluster)
        self.entries: list[LogEntry] = []
        self.alarms: list[Labelled] = []  # by their numbers
        self.follow_ups: list[FollowUp] = []  # They are too many for `entries`.

    def note(self, kind: str, subject: Any) -> None:
        """Record an event that happens now."""
        if kind == "follow_up":
            task = self._cluster.tasks[subject.target.which]
            node = task.replicas[0].node if task.replicas else task.spec.nodes[0]
            fault = self.fault_of_task(subject.target)
            self.follow_ups.append(FollowUp(self._cluster.clock.now_ns, subject, node, fault))
            return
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

    def fault_of_task(self, target: Target) -> Injection | None:
        """Return the fault that strikes a task now. Of several, it is the largest on its node."""
        task = self._cluster.tasks[target.which]
        own = [each for each in faults_on([task]) if each.fault.strikes == "task"]
        if len(own) < 2 or not task.replicas:
            return own[0] if own else None
        return max(own, key=truth(self._cluster.node_of(task.replicas[0])).parts.__getitem__)

    def subjects(self, kind: str) -> list[Any]:
        """Of the events of one kind."""
        return [entry.subject for entry in self.entries if entry.kind == kind]

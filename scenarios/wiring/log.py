"""The log of all that happens in a run, from which its tables and its events are made.

The log also *labels* each alarm as it is raised: it notes which fault is really to blame, since
that cannot be worked out once the cluster has moved on. A *follow-up* is the diagnosis, repeated in
every period, of a task that stands out by using far more CPU or memory than expected.
"""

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
    """One event of a run.

    Attributes:
        time_ns: When it happened.
        kind: "fault", "fault_end", "alarm", "answer", "action", "action_end", "sample" or "window".
        subject: The reporting part's own record of the fault, alarm, action or window, which that
            part may go on filling in. For a sample, it is the sample's number.
    """

    time_ns: int
    kind: str
    subject: Any


class Labelled(NamedTuple):
    """An alarm, with what was really going on when it was raised.

    Attributes:
        case: The manager's record of the alarm.
        truth: The true load of its node, and the fault that accounts for the alarm.
        faults: The right answer to each of its snapshots, by target. None means healthy.
    """

    case: Case
    truth: Truth
    faults: dict[Target, Injection | None]


class FollowUp(NamedTuple):
    """One period's diagnosis of a task that stands out.

    Attributes:
        time_ns: When the task was diagnosed.
        snapshot: The task's features, and the finding.
        node: The index of the node of its first replica.
        fault: The fault that the task really has, or None if it is healthy.
    """

    time_ns: int
    snapshot: Snapshot
    node: int
    fault: Injection | None


class Log:
    """Receives the reports of the fault injector, the manager's service and the recorder.

    Attributes:
        ledger: The accounts of lost utility, which the log keeps informed.
        entries: All events in their order, except the follow-ups.
        alarms: The labelled alarms. An alarm's number is its index here.
        follow_ups: The follow-ups, which are kept apart because there are so many.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._live: list[Injection] = []
        self.ledger = Ledger(cluster)
        self.entries: list[LogEntry] = []
        self.alarms: list[Labelled] = []
        self.follow_ups: list[FollowUp] = []

    def note(self, kind: str, subject: Any) -> None:
        """Record an event that happens now. Its `kind` is that of a `LogEntry`, or "follow_up"."""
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
        """Return what is really going on now, on the alarm's node or in its chain."""
        on_node = truth(self._cluster.nodes[alarm.node])
        return on_node if alarm.chain is None else chain_truth(self._cluster, alarm.chain, on_node)

    def fault_on(self, snapshot: Snapshot, at_alarm: Truth) -> Injection | None:
        """Return the fault that a snapshot should be diagnosed as, or None if it is healthy."""
        if snapshot.is_of_whole_alarm:
            return at_alarm.injection
        return fault_on(snapshot.target, self._cluster, self._live, at_alarm)

    def fault_of_task(self, target: Target) -> Injection | None:
        """Return the fault that strikes a task now, or None. Of several, return the largest."""
        task = self._cluster.tasks[target.which]
        own = [each for each in faults_on([task]) if each.fault.strikes == "task"]
        if len(own) < 2 or not task.replicas:
            return own[0] if own else None
        parts = truth(self._cluster.node_of(task.replicas[0])).parts
        return max(own, key=parts.__getitem__)

    def subjects(self, kind: str) -> list[Any]:
        """Return the subjects of all events of one kind, in their order."""
        return [entry.subject for entry in self.entries if entry.kind == kind]

"""Opens a case for each alarm: chooses the targets to diagnose, and takes a snapshot of each.

A *snapshot* is a row of features for the diagnoser. With `manager.diagnose = "alarms"`, an alarm
has one snapshot, of its node. With `"suspects"`, it has one for each *suspect*: each task, node or
link that may be at fault, and the cluster.
"""

from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.diagnose.cases import Case, Snapshot
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.chain_signs import harm, link_sign
from qosdx.rms.observe.history import History, history_features
from qosdx.rms.observe.node_signs import NodeSigns
from qosdx.rms.observe.suspects import Suspects
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.system.features import AlarmFeatures, ChainFeatures, suspect_features


def feature_names(
    settings: Management, detail: str, history: int, has_chains: bool
) -> tuple[str, ...]:
    """Return the names of a snapshot's values, in order.

    Args:
        settings: The manager's settings, which say whether alarms or suspects are diagnosed.
        detail: The monitors' detail: "plain", "rate" or "rich".
        history: The number of raw readings at the end of each snapshot.
        has_chains: Whether the scenario has chains, which add features of their own.
    """
    own = suspect_features(detail) if settings.locates else AlarmFeatures._fields
    of_chains = ChainFeatures._fields if has_chains else ()
    return (*own, *of_chains, *history_features(detail, history))


class CaseOpener:
    """The maker of each alarm's `Case`, whose snapshots are yet to be diagnosed.

    Args:
        repository: The source of all features.
        history: The number of raw readings to append to each snapshot.
    """

    def __init__(self, repository: Repository, history: int) -> None:
        self._repository = repository
        self._node_signs = NodeSigns(repository)
        self._history = History(repository, history)
        self._opened = 0  # This many cases have been opened.
        self._suspects = Suspects(repository) if repository.settings.locates else None
        # `follow_up` has taken these snapshots since the latest reading.
        self._taken: dict[Target, Snapshot] = {}

    def update(self) -> None:
        """Take in the repository's latest reading. Call this once after each reading."""
        self._node_signs.update()
        self._history.update()
        self._taken.clear()
        if self._suspects:
            self._suspects.update()

    def follow_up(self) -> list[Snapshot]:
        """Return a snapshot of each task that stands out, or none if whole alarms are diagnosed.

        An alarm at the same reading reuses these snapshots' values and findings, so that no task is
        diagnosed twice.
        """
        if self._suspects:
            for target in self._suspects.standing_out():
                self._taken[target] = self._of_suspect(target, None, self._suspects)
        return list(self._taken.values())

    def open(self, alarm: Alarm) -> Case:
        """Return the alarm's case, with a snapshot of each suspect or one of the whole alarm."""
        seen, suspect = self._node_signs.take(alarm.node)
        if self._suspects:
            snapshots = self._of_suspects(alarm, self._suspects)
        else:
            values = seen + self._history.take(alarm.node, suspect)
            snapshots = [Snapshot(Target("node", alarm.node), values, is_of_whole_alarm=True)]
        self._opened += 1
        of_link = "" if alarm.chain is None else link_sign(alarm.chain, self._repository)
        return Case(self._opened - 1, alarm, seen, suspect, snapshots, of_link)

    def _of_suspects(self, alarm: Alarm, suspects: Suspects) -> list[Snapshot]:
        """Return a snapshot of each of the alarm's suspects."""
        if alarm.kind == "slack":  # Room for a higher level calls for no diagnosis.
            return []
        snapshots = [self._of_suspect(target, alarm, suspects) for target in suspects.of(alarm)]
        if alarm.chain is not None:
            for snapshot in snapshots:
                snapshot.harm = harm(snapshot.target, alarm.chain, self._repository)
        return snapshots

    def _of_suspect(self, target: Target, alarm: Alarm | None, suspects: Suspects) -> Snapshot:
        """Return a snapshot of one suspect, reusing this reading's follow-up if there is one."""
        if taken := self._taken.get(target):
            return Snapshot(target, taken.values, finding=taken.finding)
        return Snapshot(target, suspects.features(target) + self._raw_readings(target, alarm))

    def _raw_readings(self, target: Target, alarm: Alarm | None) -> tuple[float, ...]:
        """Return the raw readings that end the target's snapshot.

        A link gets the readings of its lower node, and the cluster those of the alarm's node.
        """
        if target.kind == "task":
            return self._history.take(self._repository.hosts[target.which][0], target.which)
        if target.kind == "link":
            return self._history.take(target.which[0], None)
        node = alarm.node if alarm and target == CLUSTER else target.which
        return self._history.take(node, None)

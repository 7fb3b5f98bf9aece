"""Chooses the targets of each alarm, and takes a snapshot of each."""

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
    """Return the names of a snapshot's values. The last `history` raw readings stand at its end."""
    own = suspect_features(detail) if settings.locates else AlarmFeatures._fields
    of_chains = ChainFeatures._fields if has_chains else ()
    return (*own, *of_chains, *history_features(detail, history))


class CaseOpener:
    """Makes a `Case` of each alarm, whose snapshots are yet to be diagnosed."""

    def __init__(self, repository: Repository, history: int) -> None:
        self._repository = repository
        self._node_signs = NodeSigns(repository)
        self._history = History(repository, history)
        self._opened = 0
        self._suspects = Suspects(repository) if repository.settings.locates else None
        self._taken: dict[Target, Snapshot] = {}  # These were taken of the latest reading.

    def update(self) -> None:
        """Take in the repository's latest reading. Call this once after each."""
        self._node_signs.update()
        self._history.update()
        self._taken.clear()
        if self._suspects:
            self._suspects.update()

    def follow_up(self) -> list[Snapshot]:
        """Return a snapshot of each task that stands out, unless only whole alarms are diagnosed.

        An alarm at the same reading gets these snapshots too, with any finding that they have then.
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
        if alarm.kind == "slack":  # Room for a higher level calls for no diagnosis.
            return []
        snapshots = [self._of_suspect(target, alarm, suspects) for target in suspects.of(alarm)]
        if alarm.chain is not None:
            for snapshot in snapshots:
                snapshot.harm = harm(snapshot.target, alarm.chain, self._repository)
        return snapshots

    def _of_suspect(self, target: Target, alarm: Alarm | None, suspects: Suspects) -> Snapshot:
        if taken := self._taken.get(target):
            return Snapshot(target, taken.values, finding=taken.finding)
        return Snapshot(target, suspects.features(target) + self._raw_readings(target, alarm))

    def _raw_readings(self, target: Target, alarm: Alarm | None) -> tuple[float, ...]:
        """A link has the readings of its lower node, and the cluster those of the alarm's node."""
        if target.kind == "task":
            return self._history.take(self._repository.hosts[target.which][0], target.which)
        if target.kind == "link":
            return self._history.take(target.which[0], None)
        return self._history.take(alarm.node if alarm and target == CLUSTER else target.which, None)

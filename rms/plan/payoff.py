"""What a move, a replica or a restart is worth: its gain over a horizon, less its downtime."""

import math
from collections.abc import Collection

from qosdx.core.units import SECOND
from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.plan.load_model import TOP, LoadModel
from qosdx.system.actions import Action

WORTHWHILE = 1e-6  # the least net utility that is more than rounding
SAFELY_FREE = 0.1  # of a node's CPU: enough that drift seldom undoes an action
_FOR_GOOD = 4  # times the horizon, for an action at a review that leaves such room everywhere


class Payoff:
    """Scores actions against a load model, in units of weighted utility times seconds."""

    def __init__(self, model: LoadModel, horizon_ns: int, at_review: bool) -> None:
        self._model = model
        self._repository = model.repository
        self._horizon_ns = horizon_ns
        self._at_review = at_review
        self._asleep = set(model.repository.asleep.nonzero()[0].tolist())

    def net(self, action: Action, in_use: Collection[int], to_beat: float = -math.inf) -> float:
        """The utility that an action wins, less what it costs. Below `to_beat` it is only a bound.

        Waking a node costs its energy, unless the plan has it `in_use` already.
        """
        model, target = self._model, action.target
        if (
            action.kind == "drop_replica"
            and not self._is_stage(action)
            and self._leaves_spare(action)
        ):
            return 2 * WORTHWHILE  # the cause has passed; its cost was counted when it was added
        horizon_s = self._horizon_s(action)
        cost = model.stake(action.task) * self.down_ns(action) / SECOND
        if target in self._asleep and target not in in_use:
            cost += self.sleep_value(target) * horizon_s
        if action.kind == "restart" and not model.settings.narrows:
            chance = self._repository.beliefs.chance("restart", Target("task", action.task))
            uncured = model.gain_without_cure(action.task)
            if model.chains:
                uncured += model.chains.gain(action, cures=False)
            gain = chance * self._gain(action) + (1 - chance) * uncured
            return gain * model.settings.restart_horizon_ns / SECOND - cost
        longest_s = horizon_s * _FOR_GOOD if self._at_review else horizon_s
        gain = self._gain(action, least=(to_beat + cost) / longest_s)
        if self._at_review and gain * longest_s - cost > to_beat and self._leaves_spare(action):
            return gain * longest_s - cost
        return gain * horizon_s - cost

    def _gain(self, action: Action, least: float = -math.inf) -> float:
        """On the nodes, and for whole chains. Below `least` it is only a bound."""
        model, chains = self._model, self._model.chains
        if chains is None:
            return model.gain(action, least)
        shortfall = chains.shortfall(chains.affected(action))
        on_nodes = model.gain(action, least - shortfall)
        return on_nodes + (chains.gain(action) if on_nodes + shortfall > least else shortfall)

    def _is_stage(self, action: Action) -> bool:
        return self._repository.tasks[action.task].chain is not None

    def _horizon_s(self, action: Action) -> float:
        """Faults outlast drift: the likelier an action is to meet one, the longer it may earn."""
        fault_ns, beliefs = self._model.settings.fault_horizon_ns, self._repository.beliefs
        if action.kind == "restart":
            return fault_ns / SECOND
        if self._model.settings.narrows or not beliefs.diagnoses or action.traits.admits:
            return self._horizon_ns / SECOND
        nodes = [action.source] if action.source >= 0 else self._model.hosts(action.task)
        targets = [Target("task", action.task), *(Target("node", node) for node in nodes), CLUSTER]
        if (chain := self._repository.tasks[action.task].chain) is not None:
            links = self._repository.links_of(chain)
            targets += [Target("link", ends) for ends in links if action.source in ends]
        chance = beliefs.chance(action.kind, *targets)
        return (self._horizon_ns + chance * (fault_ns - self._horizon_ns)) / SECOND

    def down_ns(self, action: Action) -> float:
        """How long the action takes the task down, counting a replica as its share.

        An instance of a chain needs all of a stage's replicas, so there each counts as the whole.
        """
        repository, costs = self._repository, self._repository.actions
        is_stage = self._is_stage(action)
        replicas = 1 if is_stage else len(self._model.hosts(action.task))
        if action.kind == "admit" or (action.source >= 0 and repository.lost[action.source]):
            return 0.0  # it is down already
        if action.kind == "restart":
            return costs.restart_ns / replicas
        wake_ns = costs.wake_ns if action.target in self._asleep else 0
        if action.kind == "replicate" and not is_stage:  # and dropping the replica again
            return (2 * costs.migration_ns + wake_ns) / (replicas + 1)
        memory_mb = 0.0
        if action.traits.is_move:
            level = repository.tasks[action.task].levels[self._model.level(action.task)]
            memory_mb = level.memory_mb + repository.estimates.leak_mb.item(action.task)
        return (costs.move_ns(memory_mb) + wake_ns) / replicas

    def sleep_value(self, node: int) -> float:
        """What each second of the node's sleep is worth."""
        spec = self._repository.nodes[node]
        return self._model.settings.watt_value * (spec.idle_w - spec.sleep_w)

    def _leaves_spare(self, action: Action) -> bool:
        """Whether all the nodes that it touches then have room to spare at the top levels."""
        model = self._model
        hosts = action.applied_to(model.hosts(action.task))
        if any(self._repository.lost[node] for node in hosts):
            return False
        nodes = hosts if action.kind == "drop_replica" else model.touched(action)
        return all(model.spare_cpu(node, action, TOP) >= SAFELY_FREE for node in nodes)

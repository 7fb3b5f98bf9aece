"""Scores a move, a replica or a restart: its gain over a horizon, less the cost of its downtime.

The *gain* is the weighted utility that the action adds each second. It is predicted on a *draft*,
which is a copy of the allocation. The *horizon* is the time for which that gain is expected to
last. *Room* is free capacity, which has a price because it will absorb the next fault. A *review*
is an alarm that is not urgent. A thread *spins* if it burns CPU outside its task's jobs.
"""

import math
from collections.abc import Collection

from qosdx.core.units import SECOND
from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.rms.model.draft import Draft
from qosdx.rms.model.trials import Load, Prospect
from qosdx.system.actions import Action

WORTHWHILE = 1e-6  # An action must net more than this, since less is only a rounding error.
# At a review, an action that ends the loss on its nodes earns for `_FOR_GOOD` horizons, so that
# even a small loss is mended in the end if it lasts. The loss counts as ended if what remains is
# below the share `_REMAINS` of the gain.
_FOR_GOOD, _REMAINS = 3, 0.1
# Few replicas are ever dropped, so adding one is charged only this share of a drop's downtime.
_DROP_SHARE = 0.2
# A replica's overhead and its memory cost these shares of the price of room.
_REPLICA_PRICE, _MEMORY_PRICE = 0.2, 0.06
# The best of many noisy gains looks better than it is, so each gain is reduced by this many
# standard deviations.
_DOUBT = 0.2
_LATER = 0.8  # A restart that a new replica makes cheaper comes later, and so has this weight.
_AGEING = 0.5  # A fault's expected remaining time falls by this share of its age.


class Payoff:
    """The scorer of actions for one search. Scores are in weighted utility, summed over time.

    Args:
        draft: A draft that looks ahead over the horizon.
        room_price: The utility a second that a free core of speed 1 is worth.
        horizon_ns: The horizon of an action that no believed fault calls for.
        at_review: Whether the search answers an alarm that is not urgent.
    """

    def __init__(self, draft: Draft, room_price: float, horizon_ns: int, at_review: bool) -> None:
        self._draft = draft
        self._repository = repository = draft.repository
        self._room_price = room_price
        self._horizon_ns = horizon_ns
        self._at_review = at_review
        self._settings = repository.settings
        self._cures: dict[int, float] = {}
        self._horizons_s: dict[tuple[str, int, int], float] = {}
        # Only a believed fault makes a horizon longer. A belief about a node, a link or the cluster
        # can do so for any task.
        self._suspects_any_place = any(each.kind != "task" for each in repository.diagnoses)
        # No action on each of these tasks earns more than this, for each second of its horizon.
        self._most_gains: dict[int, float] = {}
        self._shortfalls: dict[tuple[int, ...], float] = {}

    def forget(self) -> None:
        """Clear the cached scores. Call this after an action has been applied to the draft."""
        self._cures.clear()
        self._horizons_s.clear()
        self._most_gains.clear()
        self._shortfalls.clear()

    def net(self, action: Action, in_use: Collection[int], to_beat: float = -math.inf) -> float:
        """Return the utility that an action wins over its horizon, less what it costs.

        Args:
            action: The action to score.
            in_use: The nodes that the plan uses already. Waking any other node costs its energy.
            to_beat: The best score so far. For an action that cannot beat it, the result may be
                only an upper bound, which saves a trial on the draft.

        Returns:
            The net utility. It is minus infinity for an action that would win, but could make a
            hard task or chain miss its first deadline.
        """
        task, target = action.task, action.target
        if action.kind == "restart":
            return self._of_restart(task)
        horizon_s, net = self._horizon_s(action), -self.downtime_cost(action)
        if action.kind == "drop_replica":
            net += self._upkeep(task) * horizon_s
        elif action.kind == "replicate":
            net += self._cheaper_restart(action) - self._upkeep(task) * horizon_s
        if target >= 0 and self._repository.asleep[target]:
            # The horizon begins only once the node is awake.
            horizon_s += self._repository.actions.wake_ns / SECOND
            if target not in in_use:
                net -= self.sleep_value(target) * horizon_s
        at_most = net + self._most_gains.get(task, math.inf) * horizon_s
        if at_most <= to_beat:
            return at_most
        net += self._counted(task, self.outcome(action)) * horizon_s
        if net > max(0, to_beat) and action.kind != "evacuate" and self._draft.endangers(action):
            return -math.inf
        return net

    def may_pay(self, task: int) -> bool:
        """Return whether any action on a task could earn back its cost. This only saves time."""
        draft, repository, hosts = self._draft, self._repository, self._draft.hosts(task)
        is_ill = repository.beliefs.spin_chance[task] or draft.rows.tasks[task].leak_mb
        if is_ill or any(map(repository.lost.item, hosts)):
            return True
        is_stage, needed = repository.tasks[task].chain is not None, self._least_gain_to_pay(task)
        if hosts not in self._shortfalls:
            self._shortfalls[hosts] = draft.shortfall_around(hosts)
        most = self._counted(task, Prospect(self._shortfalls[hosts], 0.0))
        if most > needed and not is_stage and not any(map(draft.is_short_of_memory, hosts)):
            # At best, the task leaves its nodes, and earns all that it can where it arrives.
            gain, shortfall = draft.trial(task, (), draft.load(task))
            most = self._counted(task, Prospect(gain + draft.rows.tasks[task].best, shortfall))
        self._most_gains[task] = most
        return most > needed

    def _counted(self, task: int, prospect: Prospect) -> float:
        """Return what a change of the task is taken to earn, for each second of its horizon."""
        gain = prospect.gain - self._draft.doubt(task) * _DOUBT
        is_for_good = self._at_review and prospect.shortfall < _REMAINS * gain
        return gain * _FOR_GOOD if is_for_good else gain

    def _least_gain_to_pay(self, task: int) -> float:
        """Return what the cheapest action on a task must earn each second, at the least."""
        repository, replicas = self._repository, self._draft.rows.tasks[task].replicas
        down_ns: float = min(repository.actions.migration_ns, repository.actions.restart_ns)
        if repository.tasks[task].chain is None:
            down_ns *= _least_share(replicas)
        horizon_ns = self._horizon_ns
        if self._suspects_any_place or ("task", task) in repository.diagnoses:
            horizon_ns = max(horizon_ns, self._settings.fault_horizon_ns)
        saved = self._upkeep(task) if replicas > 1 else 0.0
        return repository.stakes[task] * down_ns / horizon_ns - saved

    def outcome(self, action: Action) -> Prospect:
        """Return the gain of an action once it has ended, and what its nodes then still lack."""
        hosts = action.applied_to(self._draft.hosts(action.task))
        return self._draft.trial(action.task, hosts, self.load_after(action))

    def load_after(self, action: Action) -> Load:
        """Return what the task will demand after an action. A restart is taken to cure it."""
        task = action.task
        is_first = action.source < 0 or action.source == self._draft.hosts(task)[0]
        if not (action.traits.restarts and is_first):
            return self._draft.load(task)
        load, both = self._draft.load(task), self._repository.hypotheses[task]
        may_cure = self._repository.beliefs.spin_chance[task] > 0
        return Load(both.rest_of_work if may_cure else load.work, 0.0, 0.0)

    def downtime_cost(self, action: Action) -> float:
        """Return the utility that is lost while an action keeps a replica down.

        An instance of a chain needs all of a stage's replicas, so there each counts as the whole.
        """
        repository, task = self._repository, action.task
        if action.traits.admits or (action.source >= 0 and repository.lost[action.source]):
            return 0.0  # The replica is down already.
        cost = repository.stakes[task] * repository.time_ns_of(action) / SECOND
        if repository.tasks[task].chain is not None:
            return cost
        replicas = self._draft.rows.tasks[task].replicas
        if action.kind == "replicate":
            return cost * (1 + _DROP_SHARE) / (replicas + 1)
        return cost * (1 - _DROP_SHARE if action.kind == "drop_replica" else 1) / replicas

    def sleep_value(self, node: int) -> float:
        """Return the utility that the energy saved in one second of the node's sleep is worth."""
        spec = self._repository.nodes[node]
        return self._settings.watt_value * (spec.idle_w - spec.sleep_w)

    def _of_restart(self, task: int) -> float:
        """Return a restart's net utility: a cure's chance times its gain, less the downtime."""
        draft, chance = self._draft, self._repository.beliefs.spin_chance.item(task)
        gain = chance * self._cure(task) if chance else 0.0
        load = draft.load(task)
        if load.leak_mb:  # A leak is measured, and any restart ends it.
            gain += draft.trial(task, draft.hosts(task), load._replace(leak_mb=0.0)).gain
        return gain * self._restart_horizon_s(task) - self.downtime_cost(Action("restart", task))

    def _cure(self, task: int) -> float:
        """Return what a restart gains each second, supposing that a thread of the task spins."""
        if task not in self._cures:
            both, hosts = self._repository.hypotheses[task], self._draft.hosts(task)
            ill = Load(both.rest_of_work, both.spin_cpu, self._draft.load(task).leak_mb)
            well = self._draft.trial(task, hosts, ill._replace(spin_cpu=0.0))
            gain = well.gain - self._draft.trial(task, hosts, ill).gain
            self._cures[task] = gain + self._room_price * both.spin_cpu
        return self._cures[task]

    def _cheaper_restart(self, action: Action) -> float:
        """Return what a new replica is worth as a test, and by making a restart cheaper."""
        repository, task = self._repository, action.task
        chance, replicas = repository.beliefs.spin_chance.item(task), len(self._draft.hosts(task))
        if (
            not chance
            or repository.tasks[task].chain is not None
            or repository.is_being_compared(task)
        ):
            return 0.0
        horizon_s = self._restart_horizon_s(task) - repository.time_ns_of(action) / SECOND
        cost = self.downtime_cost(Action("restart", task)) * replicas / (replicas + 1)
        # The replica shows whether a thread spins, so a needless restart is not made.
        return _LATER * chance * max(0.0, self._cure(task) * horizon_s - cost)

    def _upkeep(self, task: int) -> float:
        """Return what the room that one more replica takes is worth each second."""
        repository, top = self._repository, self._repository.tasks[task].levels[-1]
        cpu = repository.actions.replica_overhead * top.cpu * self._draft.rows.tasks[task].work
        memory = top.memory_mb / repository.nodes[self._draft.hosts(task)[0]].memory_mb
        return self._room_price * (_REPLICA_PRICE * cpu + _MEMORY_PRICE * memory)

    def _restart_horizon_s(self, task: int) -> float:
        """Return for how long the task's fault is expected to last if the task is not restarted."""
        horizon_ns = self._settings.restart_horizon_ns
        age_ns = self._repository.now_ns - self._repository.standouts.tasks[task].since_ns
        if task in self._repository.beliefs.doubted:  # What has lasted so long will go on lasting.
            return max(horizon_ns, age_ns) / SECOND
        return max(horizon_ns / 2, horizon_ns - _AGEING * age_ns) / SECOND

    def _horizon_s(self, action: Action) -> float:
        """Return the action's horizon, which is cached."""
        key = action.kind, action.task, action.source  # It is the same for every target.
        if key not in self._horizons_s:
            self._horizons_s[key] = self._believed_horizon_s(action)
        return self._horizons_s[key]

    def _believed_horizon_s(self, action: Action) -> float:
        """Return an action's horizon, which lies between the usual one and `manager.fault_horizon`.

        Faults outlast drift. So the likelier it is that the action counters a fault, the longer it
        earns.
        """
        repository, beliefs = self._repository, self._repository.beliefs
        longer_ns = self._settings.fault_horizon_ns - self._horizon_ns
        if not longer_ns or not beliefs.diagnoses or action.traits.admits:
            return self._horizon_ns / SECOND
        nodes = [action.source] if action.source >= 0 else self._draft.hosts(action.task)
        targets = [Target("task", action.task), *(Target("node", node) for node in nodes), CLUSTER]
        for chain in repository.tasks[action.task].chains:
            links = repository.links_of(chain)
            targets += [Target("link", ends) for ends in links if action.source in ends]
        return (self._horizon_ns + beliefs.chance(action.kind, *targets) * longer_ns) / SECOND


def _least_share(replicas: int) -> float:
    """Return the least share of a task's downtime that any action on it is charged."""
    return min(
        (1 + _DROP_SHARE) / (replicas + 1), (1 - _DROP_SHARE) / replicas if replicas > 1 else 1
    )

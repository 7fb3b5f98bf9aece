"""The injector, which starts, updates and ends the faults of a run.

An *injection* is one occurrence of a fault, and its *victims* are the tasks, nodes or links on
which it has an effect. Each injection runs as a SimPy process.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from qosdx.core.errors import InputError, defined_at
from qosdx.sim.clock import NEVER
from qosdx.sim.cluster import Cluster, Victim
from qosdx.sim.effect import Effect
from qosdx.sim.engine.links import Link
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.sim.faults.fault import Fault, Injection
from qosdx.system.clock import Phase, Process

_KINDS = {Task: "task", Node: "node", Link: "link"}


class Injector:
    """The runner of a run's injections, and the record of what they struck.

    Args:
        cluster: The cluster to disturb.
        injections: The injections that are known before the run. `add` takes later ones.
        notify: Called with "fault" and the injection when one begins, and with "fault_end" and the
            injection when it ends.

    Attributes:
        injections: All injections, including those that have yet to begin.
        struck: For each injection that has begun, the nodes that it hit as it began.
        struck_chains: For each injection that has begun, the chains that it hit as it began.
        ended: For each injection that has ended, the time in nanoseconds, and the reason: "time" or
            "restart".
    """

    def __init__(
        self,
        cluster: Cluster,
        injections: Iterable[Injection],
        notify: Callable[[str, Injection], None],
    ) -> None:
        self._notify = notify
        self.injections: list[Injection] = []
        self.struck: dict[Injection, set[int]] = {}
        self.struck_chains: dict[Injection, set[int]] = {}
        self.ended: dict[Injection, tuple[int, str]] = {}
        self._cluster = cluster
        self._victims: dict[Injection, dict[Victim, None]] = {}  # Each value is an ordered set.
        self._checked: dict[Injection, dict[Any, Effect]] = {}
        for injection in sorted(injections, key=lambda injection: injection.start_ns):
            self.add(injection)

    def add(self, injection: Injection) -> None:
        """Schedule an injection, which must not start in the past."""
        self.injections.append(injection)
        self._cluster.clock.process(self._inject(injection))

    def _inject(self, injection: Injection) -> Process:
        """Run one injection from its start to its end.

        Yields:
            The waits until it starts, until each change of its effects, and until it ends.
        """
        clock = self._cluster.clock
        yield clock.at(injection.start_ns, Phase.FAULT)
        end_ns = injection.start_ns + injection.duration_ns
        self._victims[injection] = {}
        self.struck[injection], self.struck_chains[injection] = set(), set()
        self._notify("fault", injection)
        while clock.now_ns < end_ns and injection not in self.ended:
            self._apply(injection)
            refresh_ns = int(injection.fault.refresh_ns or NEVER)
            step_ns = injection.course.step_ns(clock.now_ns - injection.start_ns) or NEVER
            yield clock.after(min(refresh_ns, step_ns, end_ns - clock.now_ns), Phase.FAULT)
        self._end(injection, "time")

    def _apply(self, injection: Injection) -> None:
        """Ask the fault for its present effects, and put them on the victims at its strength."""
        cluster, fault, victims = self._cluster, injection.fault, self._victims[injection]
        age_ns = cluster.clock.now_ns - injection.start_ns
        effects = fault.effects(cluster, injection.target, injection.size, age_ns)
        # Most faults return the same effects at every step, so only new effects are checked.
        if effects != self._checked.get(injection, {}) or not effects:
            _check(effects, fault)
            self._checked[injection] = dict(effects)
        strength = injection.course.strength(age_ns)
        for victim, effect in effects.items():
            if victim not in victims:
                self._strike(injection, victim)
            cluster.set_effect(victim, injection, effect.at_strength(strength))
            if isinstance(victim, Task):
                cluster.kill_if_out_of_memory(victim)

    def _strike(self, injection: Injection, victim: Victim) -> None:
        """Record a new victim of an injection, with the nodes and chains that this touches."""
        self._victims[injection][victim] = None
        self.struck_chains[injection].update(self._chains_through(victim))
        if isinstance(victim, Link):
            return
        if isinstance(victim, Node):
            self.struck[injection].add(victim.index)
            return
        self.struck[injection].update(each.node for each in victim.replicas if each.node != LOBBY)
        if injection.fault.ends_on_restart:
            victim.on_restart[injection] = partial(self._end, injection, "restart")

    def _chains_through(self, victim: Victim) -> list[int]:
        """Return the indexes of the chains that use a task, a node or a link now."""
        if isinstance(victim, Link):
            return [chain.index for chain in self._cluster.chains if victim.ends in chain.links()]
        tasks = [victim] if isinstance(victim, Task) else [each.task for each in victim.replicas]
        return [chain for task in tasks for chain in task.spec.chains]

    def _end(self, injection: Injection, how: str) -> None:
        """Lift an injection's effects, and record its end unless it has ended already."""
        if injection not in self.ended:
            self.ended[injection] = self._cluster.clock.now_ns, how
            self._notify("fault_end", injection)
        for victim in self._victims.pop(injection, ()):
            if isinstance(victim, Task):
                victim.on_restart.pop(injection, None)
            self._cluster.set_effect(victim, injection, None)


def _check(effects: object, fault: Fault) -> None:
    """Check what a fault has returned, so that a user's mistake is named where it is made.

    Raises:
        InputError: If `effects` does not map victims to effects that suit them.
    """
    if not isinstance(effects, Mapping) or not all(
        type(victim) in _KINDS and isinstance(effect, Effect) for victim, effect in effects.items()
    ):
        raise InputError(
            f"{defined_at(fault.effects)} must return victims with their effects, such as "
            "{cluster.node_named[target]: Effect(speed=0.5)}."
        )
    for victim, effect in effects.items():
        if problem := effect.problem(_KINDS[type(victim)]):
            raise InputError(f"{defined_at(fault.effects)} returned a wrong effect: {problem}.")

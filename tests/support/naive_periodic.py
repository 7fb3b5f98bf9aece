"""The obvious simulator of periodic stages: one tick at a time, sharing nothing with ours.

Tasks and chains are dicts, as in `naive_chains`. A value is the time at which it was sampled.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise, product


@dataclass(eq=False)
class Round:
    """The jobs that a task's replicas release in one period."""

    task: dict
    release: int
    left: dict  # This holds the ticks of each unfinished job, by its node.
    values: dict | None = None  # It has read these, by chain.
    failed: bool = False

    @property
    def deadline(self):
        return self.release + self.task["deadline"]


class Registers:
    """`crash` is a node, and the range of ticks in which its tasks are down."""

    def __init__(self, scheduler, cores, tasks, chains, latencies, crash):
        self.scheduler, self.cores, self.latencies, self.crash = scheduler, cores, latencies, crash
        self.tasks, self.chains = {task["name"]: task for task in tasks}, chains
        self.is_let = chains[0]["communication"] == "let"
        self.rounds, self.in_flight, self.free_at = [], [], defaultdict(int)
        self.registers, self.samples, self.outputs = {}, defaultdict(list), defaultdict(list)

    def run(self, duration):
        for tick in range(duration):
            self.lose_jobs(tick)
            done = [each for each in self.rounds if not each.left and not each.failed]
            due = [each for each in done if not self.is_let or each.deadline <= tick]
            for each in sorted(due, key=self.precedence):
                self.rounds.remove(each)
                self.write(each, tick)
            for arrival, key, value in self.in_flight:
                if arrival == tick and value >= self.registers.get(key, 0):
                    self.registers[key] = value
            self.release(tick)
            self.work(tick)
            self.rounds = [each for each in self.rounds if each.left or not each.failed]
        return self

    def precedence(self, each):
        return list(self.tasks).index(each.task["name"]), each.release

    def is_down(self, node, tick):
        return node == self.crash[0] and tick in self.crash[1]

    def lose_jobs(self, tick):
        for each in self.rounds:
            is_due = each.task["on_miss"] == "abort" and each.deadline <= tick
            for node in [node for node in each.left if is_due or self.is_down(node, tick)]:
                del each.left[node]
                each.failed = True

    def release(self, tick):
        for task in self.tasks.values():
            if tick >= task["offset"] and (tick - task["offset"]) % task["period"] == 0:
                up = [node for node in task["nodes"] if not self.is_down(node, tick)]
                left = dict.fromkeys(up, task["wcet"] // len(task["nodes"]))
                self.rounds.append(Round(task, tick, left, failed=len(up) < len(task["nodes"])))
                if self.is_let:
                    self.read(self.rounds[-1], tick)

    def read(self, each, tick):
        name, each.values = each.task["name"], {}
        for chain in self.chains:
            if name == chain["stages"][0]:
                self.registers[chain["name"], name] = tick
                self.samples[chain["name"]].append(tick)
            if (chain["name"], name) in self.registers:
                each.values[chain["name"]] = self.registers[chain["name"], name]

    def write(self, each, tick):
        name = each.task["name"]
        if any(self.is_down(node, tick) for node in each.task["nodes"]):
            return
        following = {c["name"]: dict(pairwise(c["stages"])).get(name) for c in self.chains}
        receivers = [other for other in self.tasks if other in following.values()]
        arrivals = {other: self.send(each.task, self.tasks[other], tick) for other in receivers}
        for chain, value in each.values.items():
            if receiver := following[chain]:
                self.in_flight.append((arrivals[receiver], (chain, receiver), value))
            else:
                self.outputs[chain].append((tick, value))

    def send(self, sender, receiver, tick):
        """Returns when the last part of the message arrives."""
        pairs, arrival = list(product(sender["nodes"], receiver["nodes"])), tick
        for link in (tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1]):
            self.free_at[link] = max(tick, self.free_at[link]) + sender["message"] // len(pairs)
            arrival = max(arrival, self.free_at[link] + self.latencies[link])
        return arrival

    def rank(self, each):
        task = each.task
        ranks = {"edf": each.deadline, "rm": task["period"], "fp": -task["priority"]}
        return ranks[self.scheduler], each.release, list(self.tasks).index(task["name"])

    def work(self, tick):
        for node, cores in enumerate(self.cores):
            oldest = {each.task["name"]: each for each in self.rounds[::-1] if node in each.left}
            for each in sorted(oldest.values(), key=self.rank)[:cores]:
                if each.values is None:
                    self.read(each, tick)
                each.left[node] -= 1
                if each.left[node] == 0:
                    del each.left[node]

    def figures(self, chain, duration):
        """The three maxima by their definitions, and the share of the judged time that is stale."""
        outputs, samples = self.outputs[chain["name"]], self.samples[chain["name"]]
        shown = [next((t for t, value in outputs if value >= each), None) for each in samples]
        stages = [self.tasks[name] for name in chain["stages"]]
        start, last = max(task["offset"] for task in stages), stages[-1]
        ends = [t for t in range(last["offset"], duration, last["period"]) if t >= start]
        value_at, value, stale = dict(outputs), start, 0
        for tick in range(ends[-1]):
            value = value_at.get(tick, value)
            stale += tick >= ends[0] and tick - value >= chain["deadline"]
        reactions = [t - before for before, t in zip(samples, shown[1:], strict=False) if t]
        return {
            "max_reaction_ms": max(reactions, default=0),
            "max_age_ms": max((t - value for (_, value), (t, _) in pairwise(outputs)), default=0),
            "max_reduced_age_ms": max((t - value for t, value in outputs), default=0),
            "stale_pct": 100 * stale / (ends[-1] - ends[0]),
        }

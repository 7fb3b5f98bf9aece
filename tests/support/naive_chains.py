"""The obvious simulator of chains: one tick at a time, sharing nothing with ours.

A task is a dict, as for `naive`, with its `nodes` and the ticks that its `message` holds a link.
A chain has its `stages` in topological order, and its `edges`.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product


@dataclass(eq=False)
class Instance:
    chain: dict
    number: int
    release: int
    visits: dict = field(default_factory=dict)  # by task
    end: int | None = None
    lost: bool = False

    @property
    def deadline(self):
        return self.release + self.chain["deadline"]


@dataclass(eq=False)
class Visit:
    instance: Instance
    task: dict
    parts: int  # It waits for so many senders and messages, and then for so many jobs.
    failed: bool = False
    done: bool = False

    def fail(self):
        self.failed = self.instance.lost = True


@dataclass(eq=False)
class Job:
    visit: Visit
    release: int
    left: int


@dataclass(eq=False)
class Replica:
    node: int
    down_until: int = 0
    jobs: list = field(default_factory=list)


@dataclass(eq=False)
class Message:
    visit: Visit
    ticks: int
    arrival: int | None = None


class System:
    """`events` maps a tick to what then happens, such as ("move", task, node, ticks)."""

    def __init__(self, scheduler, cores, tasks, chains, latencies, events):
        self.scheduler, self.cores, self.chains = scheduler, cores, chains
        self.tasks = {task["name"]: task for task in tasks}
        self.order = {name: at for at, name in enumerate(self.tasks)}
        self.latencies, self.events = latencies, events
        self.replicas = {t["name"]: [Replica(node) for node in t["nodes"]] for t in tasks}
        self.queues, self.free_at = defaultdict(list), defaultdict(int)
        self.slowness = defaultdict(lambda: 1)
        self.instances, self.finished, self.ran = [], [], set()

    def run(self, duration):
        for tick in range(duration):
            for event, *details in self.events.get(tick, ()):
                getattr(self, event)(tick, *details)
            finished, self.finished = self.finished, []
            arrived = [
                v for each in sorted(finished, key=self.precedence) for v in self.send(each, tick)
            ]
            arrived += self.deliver(tick)
            for visit in arrived:
                if self.is_too_late(visit, tick):
                    visit.fail()
            for visit in sorted(arrived + self.release(tick), key=self.precedence):
                if not visit.failed:
                    self.enter(visit, tick)
            self.work(tick)
        return self

    def precedence(self, visit):
        return self.order[visit.task["name"]], visit.instance.number

    def is_too_late(self, visit, tick):
        return visit.task["on_miss"] == "abort" and visit.instance.deadline <= tick

    def take_down(self, replica, until):
        replica.down_until = until
        for job in replica.jobs:
            job.visit.fail()
        replica.jobs = []

    def crash(self, tick, node, ticks):
        for replicas in self.replicas.values():
            for replica in replicas:
                if replica.node == node:
                    self.take_down(replica, tick + ticks)

    def move(self, tick, task, node, ticks):
        self.replicas[task][0].node = node
        self.take_down(self.replicas[task][0], tick + ticks)

    def replicate(self, tick, task, node, ticks):
        self.replicas[task].append(Replica(node, tick + ticks))

    def congest(self, tick, link, slowness):
        self.slowness[link] = slowness

    def release(self, tick):
        """Returns the visits of the sources whose jobs are due."""
        due = []
        for chain in self.chains:
            inputs = [receiver for _, receiver in chain["edges"]]
            for source in (self.tasks[name] for name in chain["stages"] if name not in inputs):
                number, rest = divmod(tick - source["offset"], source["period"])
                if number < 0 or rest:
                    continue
                own = [each for each in self.instances if each.chain is chain]
                if number == len(own):
                    own.append(new := Instance(chain, number, tick))
                    self.instances.append(new)
                    for name in chain["stages"]:
                        new.visits[name] = Visit(new, self.tasks[name], inputs.count(name))
                due.append(own[number].visits[source["name"]])
        return due

    def send(self, visit, tick):
        """Returns the visits that have all their inputs at once."""
        name, chain, arrived = visit.task["name"], visit.instance.chain, []
        if any(sender.down_until > tick for sender in self.replicas[name]):
            visit.fail()
            return []
        for receiver in (each for each in chain["stages"] if [name, each] in chain["edges"]):
            following = visit.instance.visits[receiver]
            pairs = list(product(self.replicas[name], self.replicas[receiver]))
            for one, other in pairs:
                if one.node != other.node:
                    link = tuple(sorted((one.node, other.node)))
                    self.queues[link].append(
                        Message(following, visit.task["message"] // len(pairs))
                    )
                    following.parts += 1
            following.parts -= 1
            arrived += [following] * (following.parts == 0)
        return arrived

    def deliver(self, tick):
        arrived = []
        for link, queue in self.queues.items():
            for message in queue:
                if message.arrival is None and self.free_at[link] <= tick:
                    message.arrival = tick
                    if not self.is_too_late(message.visit, tick):
                        self.free_at[link] = tick + message.ticks * self.slowness[link]
                        latency = self.latencies[link] * self.slowness[link]
                        message.arrival = self.free_at[link] + latency
            while queue and queue[0].arrival is not None and queue[0].arrival <= tick:
                visit = queue.pop(0).visit
                visit.parts -= 1
                if visit.parts == 0:
                    arrived.append(visit)
        return arrived

    def enter(self, visit, tick):
        replicas = self.replicas[visit.task["name"]]
        visit.parts = len(replicas)
        for replica in replicas:
            if replica.down_until > tick:
                visit.fail()
            else:
                replica.jobs.append(Job(visit, tick, visit.task["wcet"] // len(replicas)))

    def longest(self, name, edges):
        """The most work on any path from this task along these edges."""
        onwards = [self.longest(other, edges) for one, other in edges if one == name]
        return self.tasks[name]["wcet"] + max(onwards, default=0)

    def rank(self, name, job):
        task, chain = self.tasks[name], job.visit.instance.chain
        head, backwards = self.tasks[chain["stages"][0]], [edge[::-1] for edge in chain["edges"]]
        path = self.longest(name, chain["edges"]) + self.longest(name, backwards) - task["wcet"]
        own_deadline_ns = chain["deadline"] * task["wcet"] * 10**6 // path
        ranks = {
            "edf": job.release * 10**6 + own_deadline_ns,
            "dm": own_deadline_ns,
            "rm": head["period"],
            "fp": -task["priority"],
            "fifo": job.release,
            "lifo": -job.release,
        }
        return ranks[self.scheduler], job.release, self.order[name]

    def work(self, tick):
        everyone = [(name, each) for name, own in self.replicas.items() for each in own]
        for node, cores in enumerate(self.cores):
            ready = [(name, each) for name, each in everyone if each.node == node and each.jobs]
            ready.sort(key=lambda pair: self.rank(pair[0], pair[1].jobs[0]))
            for name, replica in ready[:cores]:
                self.ran.add((tick, node, name))
                replica.jobs[0].left -= 1
                if replica.jobs[0].left == 0:
                    self.complete(replica.jobs.pop(0).visit, tick + 1)
        for name, replica in everyone:
            aborts = self.tasks[name]["on_miss"] == "abort"
            while aborts and replica.jobs and replica.jobs[0].visit.instance.deadline <= tick + 1:
                replica.jobs.pop(0).visit.fail()

    def complete(self, visit, time):
        visit.parts -= 1
        if visit.parts == 0 and not visit.failed:
            visit.done, instance = True, visit.instance
            if any(sender == visit.task["name"] for sender, _ in instance.chain["edges"]):
                self.finished.append(visit)
            elif all(each.done for each in instance.visits.values()):
                instance.end = time

    def counts(self, chain, duration):
        own = [each for each in self.instances if each.chain is chain]
        latencies = [each.end - each.release for each in own if each.end is not None]
        pending = [each for each in own if each.end is None and not each.lost]
        return {
            "released": len(own),
            "completed": len(latencies),
            "completed_late": sum(latency > chain["deadline"] for latency in latencies),
            "lost": sum(each.lost for each in own),
            "pending_at_end": len(pending),
            "overdue_at_end": sum(each.deadline <= duration for each in pending),
        }, latencies

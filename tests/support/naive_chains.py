"""The obvious simulator of chains: one tick at a time, sharing nothing with ours.

A task is a dict, as for `naive`, with its `nodes` and the ticks that its `message` holds a link.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product


@dataclass(eq=False)
class Instance:
    chain: dict
    number: int
    release: int
    stage: int = 0
    parts: int = 0
    end: int | None = None
    lost: bool = False

    @property
    def deadline(self):
        return self.release + self.chain["deadline"]


@dataclass(eq=False)
class Job:
    instance: Instance
    release: int
    left: int


@dataclass(eq=False)
class Replica:
    node: int
    down_until: int = 0
    jobs: list = field(default_factory=list)


@dataclass(eq=False)
class Message:
    instance: Instance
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
            arrived = [i for i in sorted(finished, key=self.precedence) if self.send(i, tick)]
            arrived += self.deliver(tick)
            arrived = [each for each in arrived if not self.found_too_late(each, tick)]
            for instance in sorted(arrived + self.release(tick), key=self.precedence):
                self.enter(instance, tick)
            self.work(tick)
        return self

    def task_of(self, instance):
        return self.tasks[instance.chain["stages"][instance.stage]]

    def precedence(self, instance):
        return self.order[self.task_of(instance)["name"]], instance.number

    def is_too_late(self, instance, tick):
        return self.task_of(instance)["on_miss"] == "abort" and instance.deadline <= tick

    def found_too_late(self, instance, tick):
        instance.lost = self.is_too_late(instance, tick)
        return instance.lost

    def take_down(self, replica, until):
        replica.down_until = until
        for job in replica.jobs:
            job.instance.lost = True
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
        new = []
        for chain in self.chains:
            head = self.tasks[chain["stages"][0]]
            number, rest = divmod(tick - head["offset"], head["period"])
            if number >= 0 and rest == 0:
                new.append(Instance(chain, number, tick))
        self.instances += new
        return new

    def send(self, instance, tick):
        """Returns whether it has arrived at once."""
        task = self.task_of(instance)
        senders = self.replicas[task["name"]]
        if any(sender.down_until > tick for sender in senders):
            instance.lost = True
            return False
        instance.stage += 1
        pairs = list(product(senders, self.replicas[self.task_of(instance)["name"]]))
        for one, other in pairs:
            if one.node != other.node:
                link = tuple(sorted((one.node, other.node)))
                self.queues[link].append(Message(instance, task["message"] // len(pairs)))
                instance.parts += 1
        return instance.parts == 0

    def deliver(self, tick):
        arrived = []
        for link, queue in self.queues.items():
            for message in queue:
                if message.arrival is None and self.free_at[link] <= tick:
                    message.arrival = tick
                    if not self.is_too_late(message.instance, tick):
                        self.free_at[link] = tick + message.ticks * self.slowness[link]
                        latency = self.latencies[link] * self.slowness[link]
                        message.arrival = self.free_at[link] + latency
            while queue and queue[0].arrival is not None and queue[0].arrival <= tick:
                instance = queue.pop(0).instance
                instance.parts -= 1
                if instance.parts == 0:
                    arrived.append(instance)
        return arrived

    def enter(self, instance, tick):
        task = self.task_of(instance)
        replicas = self.replicas[task["name"]]
        instance.parts = len(replicas)
        for replica in replicas:
            if replica.down_until > tick:
                instance.lost = True
            else:
                replica.jobs.append(Job(instance, tick, task["wcet"] // len(replicas)))

    def rank(self, name, job):
        task, head = self.tasks[name], self.tasks[job.instance.chain["stages"][0]]
        chain = job.instance.chain
        share = task["wcet"] / sum(self.tasks[stage]["wcet"] for stage in chain["stages"])
        own_deadline_ns = int(chain["deadline"] * share * 10**6 + 1e-3)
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
                    self.complete(replica.jobs.pop(0).instance, tick + 1)
        for name, replica in everyone:
            aborts = self.tasks[name]["on_miss"] == "abort"
            while aborts and replica.jobs and replica.jobs[0].instance.deadline <= tick + 1:
                replica.jobs.pop(0).instance.lost = True

    def complete(self, instance, time):
        instance.parts -= 1
        if instance.parts == 0 and not instance.lost:
            if instance.stage + 1 == len(instance.chain["stages"]):
                instance.end = time
            else:
                self.finished.append(instance)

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

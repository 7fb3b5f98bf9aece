"""The hot loop: one processor's preemptive schedule, job by job.

It runs between the events of the control plane, during which nothing but jobs changes. It is
dense on purpose; tests/support/naive.py says the same thing plainly, and must agree with it.
"""

from heapq import heapify, heappop, heappush, heapreplace
from math import floor
from typing import Any

from qosdx.sim.clock import NEVER
from qosdx.sim.engine.task import Job, Replica
from qosdx.sim.engine.trace import Trace
from qosdx.sim.schedulers import Scheduler, earliest_deadline_first

# A job is a list, whose first three items order it in the heap. LEFT is the time that it still
# needs at the processor's present speed; at EXPIRY it is aborted.
RANK, RELEASE, ORDER, LEFT, EXPIRY, DEADLINE, REPLICA, TALLY, WORTH, BEST = range(10)


class Processor:
    def __init__(self, scheduler: Scheduler, trace: Trace | None) -> None:
        self.now_ns = 0
        self.trace = trace
        self._rank = None if scheduler is earliest_deadline_first else scheduler  # EDF is inlined
        self._slowness = 1.0  # time per unit of work
        self._ready: list[Job] = []  # the oldest unfinished job of each replica
        # Each replica's next release. Without a replica: a time to look for expired jobs.
        self._timers: list[tuple[int, int, Any]] = [(NEVER, -1, None)]

    def advance(self, until_ns: int) -> None:
        """Run to `until_ns`. Jobs complete and expire at that instant, but none is released."""
        now = self.now_ns
        if until_ns <= now:
            return
        ready, timers, trace = self._ready, self._timers, self.trace
        rank, slowness = self._rank, self._slowness
        while True:
            at, order, replica = timers[0]
            stop = at if at < until_ns else until_ns

            while ready:  # run jobs until `stop`
                _, release, _, left, expiry, deadline, owner, tally, worth, best = job = ready[0]
                end = now + left
                if trace:
                    trace.ran(owner.task.spec.name, release, now, min(end, stop, expiry))
                if end > stop and expiry > stop:
                    job[LEFT] = end - stop
                    break
                heappop(ready)
                if end <= deadline:
                    tally.responses_ns.append(end - release)
                    tally.utility_ns += worth
                    tally.best_utility_ns += best
                    if trace:
                        self.record(job, end, "on_time")
                elif end <= expiry:
                    tally.responses_ns.append(end - release)
                    self._fail(job, end, "late")
                else:  # a job that expired while it waited is noticed only here
                    owner.unrun_ns += left - max(0, expiry - now)
                    end = max(now, expiry)
                    self._fail(job, expiry, "aborted")
                now = end
                owner.job = None
                if owner.backlog:
                    self._promote(owner, now)

            now = stop
            if at >= until_ns:
                break
            if replica is None:
                heappop(timers)
                self._expire(now)
                continue

            heapreplace(timers, (next(replica.releases), order, replica))  # release its job
            level, due, aborts, declared, work, tally, worth, best = replica.task.terms
            left = floor(work * next(replica.factors) * slowness + 0.5) or 1
            deadline = now + due
            key = rank(replica.task.spec, level, now) if rank else deadline
            expiry = deadline if aborts else NEVER
            job = [key, now, order, left, expiry, deadline, replica, tally, worth, best]
            replica.released += 1
            if not replica.up:
                self._fail(job, now, "dropped")
                continue
            replica.declared_ns += declared
            replica.needed_ns += left
            if replica.job is None:
                replica.job = job
                heappush(ready, job)
            else:
                self._queue(replica, job, now)

        self.now_ns = now
        if ready:
            self._expire(now)

    def attach(self, replica: Replica) -> None:
        """Release the replica's jobs here from now on."""
        task = replica.task
        replica.releases = task.releases_from(self.now_ns)
        replica.factors = task.factors_from(self.now_ns)
        heappush(self._timers, (next(replica.releases), task.index, replica))

    def detach(self, replica: Replica) -> None:
        self._timers[:] = [timer for timer in self._timers if timer[2] is not replica]
        heapify(self._timers)

    def discard_jobs(self, replica: Replica, *, cancel: bool = False) -> None:
        """The replica's unfinished jobs are lost. Cancelled ones are misses only if overdue."""
        for job in replica.unfinished():
            if cancel and job[DEADLINE] > self.now_ns:
                replica.task.tally.cancelled += 1
                self.record(job, self.now_ns, "cancelled")
            else:
                self._fail(job, self.now_ns, "dropped")
        replica.unrun_ns += replica.job[LEFT] if replica.job else 0
        replica.job = None
        replica.backlog.clear()
        self._ready[:] = [job for job in self._ready if job[REPLICA] is not replica]
        heapify(self._ready)

    def set_slowness(self, slowness: float) -> None:
        """From now on, work takes this long. Work already done stays done."""
        if slowness != self._slowness:
            for oldest in self._ready:
                replica, left = oldest[REPLICA], oldest[LEFT]
                for job in replica.unfinished():
                    job[LEFT] = round(job[LEFT] * slowness / self._slowness) or 1
                replica.unrun_ns += left - oldest[LEFT]
            self._slowness = slowness

    def overdue(self) -> int:
        """How many replicas have a job that is past its deadline and still unfinished."""
        return sum([job[DEADLINE] <= self.now_ns for job in self._ready])

    @staticmethod
    def take_time_run(replica: Replica) -> int:
        """How long its jobs ran since the last call: what they needed, less what they did not get.

        Counting the exceptions keeps two additions a job out of the loop.
        """
        left = replica.job[LEFT] if replica.job else 0
        ran_ns = replica.needed_ns - replica.unrun_ns - left
        replica.needed_ns, replica.unrun_ns = 0, -left
        return int(ran_ns)

    def record(self, job: Job, end_ns: int, how: str) -> None:
        if self.trace:
            self.trace.ended(job[REPLICA].task.spec.name, job[RELEASE], job[DEADLINE], end_ns, how)

    def _fail(self, job: Job, end_ns: int, how: str) -> None:
        replica = job[REPLICA]
        tally = job[TALLY]
        tally.best_utility_ns += job[BEST]
        tally.first_miss_ns = min(tally.first_miss_ns, job[DEADLINE], end_ns)
        if how == "late":
            tally.late += 1
        else:
            tally.aborted += 1
        if how == "dropped":  # the task was down, which says nothing about this node's load
            replica.dropped += 1
        else:
            replica.missed += 1
        self.record(job, end_ns, "late" if how == "late" else "aborted")

    def _queue(self, replica: Replica, job: Job, now: int) -> None:
        """`job` waits for its task's earlier ones, and must not wait for one that has expired."""
        ahead = replica.backlog[-1] if replica.backlog else replica.job
        replica.backlog.append(job)
        replica.unrun_ns += job[LEFT]
        if ahead and ahead[EXPIRY] < NEVER:
            heappush(self._timers, (max(now, ahead[EXPIRY]), -1, None))

    def _promote(self, replica: Replica, now: int) -> None:
        while replica.backlog:
            job = replica.backlog.popleft()
            if job[EXPIRY] > now:
                replica.job = job
                replica.unrun_ns -= job[LEFT]
                heappush(self._ready, job)
                return
            self._fail(job, job[EXPIRY], "aborted")

    def _expire(self, now: int) -> None:
        expired = [job for job in self._ready if job[EXPIRY] <= now]
        if expired:
            self._ready[:] = [job for job in self._ready if job[EXPIRY] > now]
            heapify(self._ready)
            for job in expired:
                self._fail(job, job[EXPIRY], "aborted")
                job[REPLICA].job = None
                job[REPLICA].unrun_ns += job[LEFT]
                self._promote(job[REPLICA], now)

"""The hot loop: one processor's preemptive schedule, job by job.

It runs between the events of the control plane, during which nothing but jobs changes. It is
dense on purpose; tests/support/naive.py says the same thing plainly, and must agree with it.
"""

from heapq import heapify, heappop, heappush, heapreplace
from typing import Any

from qosdx.sim.clock import NEVER
from qosdx.sim.costs import BLOCK
from qosdx.sim.schedulers import Scheduler
from qosdx.sim.tally import BUFFER
from qosdx.sim.task import Job, Replica
from qosdx.sim.trace import Trace

# A job is a list, whose first three items order it in the heap. LEFT is the time that it still
# needs at the processor's present speed; at EXPIRY it is aborted.
RANK, RELEASE, ORDER, LEFT, EXPIRY, DEADLINE, REPLICA, WORTH, BEST = range(9)


class Processor:
    def __init__(self, scheduler: Scheduler, trace: Trace | None) -> None:
        self.now_ns = 0
        self.trace = trace
        self._rank = scheduler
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
                job = ready[0]
                _, release, _, left, expiry, deadline, owner, worth, best = job
                end = finish = now + left
                if end > expiry:  # a job that expired while it waited is noticed only here
                    end = expiry if expiry > now else now
                if trace:
                    trace.ran(owner.task.spec.name, release, now, min(end, stop))
                if end > stop:
                    job[LEFT] = finish - stop
                    owner.ran_ns += stop - now
                    break
                owner.ran_ns += end - now
                now = end
                heappop(ready)
                if end < finish:
                    self._fail(job, expiry, "aborted")
                else:
                    tally = owner.task.tally
                    responses = tally.responses_ns
                    responses.append(end - release)
                    if len(responses) >= BUFFER:
                        tally.flush()
                    if end > deadline:
                        self._fail(job, end, "late")
                    else:
                        tally.utility_ns += worth
                        tally.best_utility_ns += best
                        if trace:
                            trace.ended(owner.task.spec.name, release, deadline, end, "on_time")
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

            task = replica.task  # release its job
            spec = task.spec
            level, declared, work, worth, best = task.terms
            following = next(replica.dates, NEVER) if replica.dates else now + level.period_ns
            heapreplace(timers, (following, order, replica))
            place = now // task.slot_ns - replica.first_slot
            if place >= BLOCK:
                place = replica.load_factors(now // task.slot_ns)
            left = int(work * replica.factors[place] * slowness + 0.5) or 1
            deadline = now + level.deadline_ns
            expiry = deadline if spec.abort_on_miss else NEVER
            job = [rank(spec, level, now), now, order, left, expiry, deadline, replica, worth, best]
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
        if task.spec.releases_ns is not None:
            replica.dates = task.releases_from(self.now_ns)
            next(replica.dates, None)
        heappush(self._timers, (task.next_release_ns(self.now_ns), task.index, replica))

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
        replica.job = None
        replica.backlog.clear()
        self._ready[:] = [job for job in self._ready if job[REPLICA] is not replica]
        heapify(self._ready)

    def set_slowness(self, slowness: float) -> None:
        """From now on, work takes this long. Work already done stays done."""
        if slowness != self._slowness:
            for oldest in self._ready:
                for job in oldest[REPLICA].unfinished():
                    job[LEFT] = round(job[LEFT] * slowness / self._slowness) or 1
            self._slowness = slowness

    def record(self, job: Job, end_ns: int, how: str) -> None:
        if self.trace:
            self.trace.ended(job[REPLICA].task.spec.name, job[RELEASE], job[DEADLINE], end_ns, how)

    def _fail(self, job: Job, end_ns: int, how: str) -> None:
        replica = job[REPLICA]
        tally = replica.task.tally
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
        if ahead and ahead[EXPIRY] < NEVER:
            heappush(self._timers, (max(now, ahead[EXPIRY]), -1, None))

    def _promote(self, replica: Replica, now: int) -> None:
        while replica.backlog:
            job = replica.backlog.popleft()
            if job[EXPIRY] > now:
                replica.job = job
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
                self._promote(job[REPLICA], now)

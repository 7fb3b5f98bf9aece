"""The obvious simulator: one tick at a time, sharing nothing with ours."""

from dataclasses import dataclass


@dataclass(eq=False)
class Job:
    order: int
    task: dict
    release: int
    left: int
    core: int | None = None  # where it last ran

    @property
    def deadline(self):
        return self.release + self.task["deadline"]


RANKS = {
    "edf": lambda job: job.deadline,
    "rm": lambda job: job.task["period"],
    "dm": lambda job: job.task["deadline"],
    "fp": lambda job: -job.task["priority"],
    "fifo": lambda job: job.release,
    "lifo": lambda job: -job.release,
}


def releases_at(task, tick):
    if "releases" in task:
        return task["releases"].count(tick)
    return int(tick >= task["offset"] and (tick - task["offset"]) % task["period"] == 0)


def give_out(chosen, running, last_cores, rank):
    """Each core's job. A newcomer takes its task's last core, a free one, or the worst job's."""
    running = list(running)
    for job in chosen:
        if job not in running:
            free = [core for core, other in enumerate(running) if other is None]
            if last_cores[job.order] in free:
                core = last_cores[job.order]
            else:
                core = free[0] if free else running.index(max(running, key=rank))
            running[core], last_cores[job.order] = job, core
    return running


def simulate(scheduler, tasks, duration, cores=1, switch=0, migration=0):
    """Each task's counts, and for each tick the task that ran on each core."""

    def rank(job):
        return RANKS[scheduler](job), job.release, job.order

    keys = (
        "released",
        "completed",
        "completed_late",
        "aborted",
        "pending_at_end",
        "overdue_at_end",
        "preemptions",
        "core_migrations",
    )
    counts = {task["name"]: dict.fromkeys(keys, 0) | {"responses": []} for task in tasks}
    queues, schedule = [[] for _ in tasks], []
    running, last_cores = [None] * cores, [0] * len(tasks)
    for tick in range(duration):
        for order, task in enumerate(tasks):
            for _ in range(releases_at(task, tick)):
                queues[order].append(Job(order, task, tick, task["wcet"]))
                counts[task["name"]]["released"] += 1
        oldest = [queue[0] for queue in queues if queue]
        before = [job if job in oldest else None for job in running]
        running = give_out(sorted(oldest, key=rank)[:cores], before, last_cores, rank)
        schedule.append([job and job.task["name"] for job in running])
        for core, job in enumerate(running):
            if job is None:
                continue
            if job is not before[core]:
                moved = job.core not in (None, core)
                job.left, job.core = job.left + switch + moved * migration, core
                counts[job.task["name"]]["core_migrations"] += moved
                if before[core]:
                    counts[before[core].task["name"]]["preemptions"] += 1
            job.left -= 1
            if job.left == 0:
                queues[job.order].pop(0)
                counts[job.task["name"]]["completed"] += 1
                counts[job.task["name"]]["completed_late"] += tick + 1 > job.deadline
                counts[job.task["name"]]["responses"].append(tick + 1 - job.release)
        for task, queue in zip(tasks, queues, strict=True):
            while task["on_miss"] == "abort" and queue and queue[0].deadline <= tick + 1:
                queue.pop(0)
                counts[task["name"]]["aborted"] += 1
    for task, queue in zip(tasks, queues, strict=True):
        counts[task["name"]]["pending_at_end"] = len(queue)
        counts[task["name"]]["overdue_at_end"] = sum(job.deadline <= duration for job in queue)
    return counts, schedule

"""The obvious simulator: one tick at a time, sharing nothing with ours."""

from dataclasses import dataclass


@dataclass
class Job:
    order: int
    task: dict
    release: int
    left: int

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


def simulate(scheduler, tasks, duration):
    """Each task's counts, and the task that ran in each tick."""
    keys = (
        "released",
        "completed",
        "completed_late",
        "aborted",
        "pending_at_end",
        "overdue_at_end",
    )
    counts = {task["name"]: dict.fromkeys(keys, 0) | {"responses": []} for task in tasks}
    queues, schedule = [[] for _ in tasks], []
    for tick in range(duration):
        for order, task in enumerate(tasks):
            for _ in range(releases_at(task, tick)):
                queues[order].append(Job(order, task, tick, task["wcet"]))
                counts[task["name"]]["released"] += 1
        oldest = [queue[0] for queue in queues if queue]
        job = min(oldest, key=lambda j: (RANKS[scheduler](j), j.release, j.order), default=None)
        schedule.append(job and job.task["name"])
        if job:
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

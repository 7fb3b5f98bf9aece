"""The tables `follow_ups` and `probes`, which record the manager's inquiry into a task.

A task *stands out* while it uses far more CPU or memory than expected. A *follow-up* is the
diagnosis of such a task, which is repeated in every period. In a *probe*, the manager lowers and
raises the task's level to see whether its CPU follows: real work does, and a spinning thread does
not. How far the CPU follows is its *elasticity*. In both tables, `cause` is the true cause, and
`diagnosis` is the one that the diagnoser named.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from math import nan

import pandas as pd

from qosdx.core.units import SECOND
from qosdx.rms.plans import Enactment
from qosdx.scenarios.results.manager_tables import incident_numbers
from qosdx.scenarios.results.records import FollowUpRecord, ProbeRecord, table
from qosdx.scenarios.wiring.diagnosers import features_of
from qosdx.scenarios.wiring.labels import cause_of
from qosdx.scenarios.wiring.log import FollowUp
from qosdx.scenarios.wiring.run import Run

# A probe holds each level for this many monitor periods, which is one *step*. So a probe ends one
# step after its last change of level.
_STEP_PERIODS = 2


def follow_up_table(run: Run) -> pd.DataFrame:
    """Return a row for each period in which a task that stood out was diagnosed."""
    incidents, rows = incident_numbers(run), []
    for time_ns, snapshot, _, fault in run.log.follow_ups:
        assert snapshot.finding is not None
        record = FollowUpRecord(
            time_s=time_ns / SECOND,
            task=run.cluster.task_names[snapshot.target.which],
            cause=cause_of(fault),
            incident=incidents[fault] if fault else nan,
            diagnosis=snapshot.finding.cause,
            confidence=snapshot.finding.confidence,
            restart_chance=_restart_chance(run, snapshot.finding.probabilities),
            reason=snapshot.finding.reason,
        )
        rows.append(record)
    return table(FollowUpRecord, rows)


def probe_table(run: Run) -> pd.DataFrame:
    """Return a row for each probe, with its task's diagnosis before and after it.

    A probe of a task that was never followed up has no diagnosis to show, and gets no row.
    """
    incidents, rows = incident_numbers(run), []
    step_ns = _STEP_PERIODS * run.scenario.file.monitors.period_ns
    of_tasks: dict[int, list[FollowUp]] = {}
    for follow_up in run.log.follow_ups:
        of_tasks.setdefault(follow_up.snapshot.target.which, []).append(follow_up)
    for steps in _probes(run.log.subjects("action"), step_ns):
        task, start_ns = steps[0].action.task, steps[0].start_ns
        end_ns = steps[-1].start_ns + step_ns
        own = of_tasks.get(task, [])
        # The last follow-up up to the probe's start gives the diagnosis before it. If there is
        # none, the first one during the probe stands in.
        first = max(0, bisect_right(own, start_ns, key=lambda each: each.time_ns) - 1)
        stop = bisect_left(own, end_ns, key=lambda each: each.time_ns)
        during = own[first:stop]
        if not during:
            continue
        before, after = during[0].snapshot.finding, during[-1].snapshot.finding
        assert before is not None and after is not None
        elasticity = features_of(run.scenario.file).index("task_step_elasticity")
        record = ProbeRecord(
            start_s=start_ns / SECOND,
            end_s=during[-1].time_ns / SECOND,
            task=run.cluster.task_names[task],
            cause=cause_of(during[0].fault),
            incident=incidents[during[0].fault] if during[0].fault else nan,
            elasticity=during[-1].snapshot.values[elasticity],
            restart_chance_before=_restart_chance(run, before.probabilities),
            restart_chance_after=_restart_chance(run, after.probabilities),
            diagnosis=after.cause,
        )
        rows.append(record)
    return table(ProbeRecord, sorted(rows))


def _probes(enactments: list[Enactment], step_ns: int) -> Iterator[list[Enactment]]:
    """Yield the changes of level that make up each probe.

    A task's change of level starts a new probe if it comes more than two steps after the last one.
    A quarter of a step is added to that limit, because the changes are not exactly on time.
    """
    under_way: dict[int, list[Enactment]] = {}
    for step in filter(lambda each: each.is_probe, enactments):
        steps = under_way.setdefault(step.action.task, [])
        if steps and step.start_ns - steps[-1].start_ns > 2 * step_ns + step_ns // 4:
            yield steps.copy()
            steps.clear()
        steps.append(step)
    yield from under_way.values()


def _restart_chance(run: Run, probabilities: Mapping[str, float]) -> float:
    """Return the chance that a restart would cure the task, by the diagnosed probabilities."""
    cures = run.service.repository.beliefs.countermeasures
    return sum(part for cause, part in probabilities.items() if "restart" in cures.get(cause, ()))

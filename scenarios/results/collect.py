"""Builds the `Result` of a run that has ended. This is the last step of `Simulation.finish`."""

from qosdx.scenarios.files.scenario import plugins_used
from qosdx.scenarios.results import chain_tables, learning_data, manager_tables, over_time, tables
from qosdx.scenarios.results.incidents import incident_table, missing_deadlines
from qosdx.scenarios.results.inquiries import follow_up_table, probe_table
from qosdx.scenarios.results.lead_time import warning_totals
from qosdx.scenarios.results.losses import loss_table
from qosdx.scenarios.results.result import Origin, Result
from qosdx.scenarios.wiring.run import Run


def collect(run: Run) -> Result:
    """Return a finished run's totals and all of its tables."""
    cluster, file, samples = run.cluster, run.scenario.file, run.recorder.samples
    tasks = tables.task_table(cluster)
    at_warmup = run.recorder.chains_at_warmup
    chains = chain_tables.chain_table(cluster, at_warmup)
    by_interval = chain_tables.over_time(cluster, samples)
    alarms = manager_tables.alarm_table(run)
    diagnoses = manager_tables.diagnosis_table(run)
    actions = manager_tables.action_table(run)
    nodes = over_time.nodes_over_time(samples, cluster.node_names)
    energy_j = sum(node.row.energy_j for node in cluster.nodes) - run.recorder.warmup_energy_j
    totals = tables.totals(file, cluster, tasks, chains, alarms, diagnoses, actions, energy_j)
    missing = missing_deadlines(nodes, by_interval["chains_over_time"], file)
    _, best_ns = tables.earned_and_best_ns(cluster.tasks, cluster.chains, cluster.clock.now_ns)
    losses = loss_table(run.log.ledger, manager_tables.incident_numbers(run), best_ns)
    follow_ups = follow_up_table(run)
    return Result(
        name=run.scenario.name,
        seed=run.options.seed,
        manager=run.options.manager_name,
        totals=totals | warning_totals(alarms, nodes, file),
        tasks=tasks,
        nodes=tables.node_table(cluster, nodes, file.warmup_ns),
        nodes_over_time=nodes,
        utility_over_time=over_time.utility_over_time(samples),
        alarms=alarms,
        actions=actions,
        incidents=incident_table(run, alarms, diagnoses, follow_ups, actions, losses, missing),
        snapshots=learning_data.snapshot_table(run, f"seed {run.options.seed}"),
        **manager_tables.characterization_tables(run),
        **tables.trace_tables(cluster),
        traced_ns=run.options.traced_ns,
        origin=_origin(run),
        diagnoses=diagnoses,
        readings=learning_data.reading_table(run),
        chains=chains,
        stages=chain_tables.stage_table(cluster, at_warmup),
        edges=chain_tables.edge_table(cluster, at_warmup),
        **by_interval,
        chain_readings=chain_tables.reading_table(cluster, run.readings),
        losses=losses,
        follow_ups=follow_ups,
        probes=probe_table(run),
    )


def _origin(run: Run) -> Origin:
    """Return what it takes to repeat the run, including the faults and actions by hand."""
    options, parts = run.options, run.scenario.parts
    scenario = run.recorded()
    direct = options.scheduler or options.detector or parts.scheduler or parts.detector
    is_unrecorded = run.operator.used_own_fault or run.service.overruled
    if direct or is_unrecorded or not isinstance(options.manager, str):
        return Origin(scenario, options.model, custom=True)
    plugins = plugins_used(scenario, [options.manager]).values()
    return Origin(scenario, options.model, custom=any(each.path is None for each in plugins))

"""This script prints, as JSON, the utility that `blind` loses on each of some seeds.

benchmarks/manager/against_release.py starts it by its path, with either a release or this checkout
as `qosdx`. Its arguments are a scenario's name, the first seed and the number of seeds.
"""

import json
import sys
from dataclasses import replace

import qosdx
from qosdx.scenarios.wiring.fault_plan import FaultPlan

HOUR_NS = 3600 * 10**9


def make_runaways_last() -> None:
    """Give each runaway an hour, in a release that has no key for that."""
    draw = FaultPlan.draw

    def lasting(plan, rng, cause, start_ns):
        fault = draw(plan, rng, cause, start_ns)
        return replace(fault, duration_ns=HOUR_NS) if cause == "runaway" else fault

    FaultPlan.draw = lasting


def scenario_named(name: str) -> qosdx.Scenario:
    """Return a bundled scenario. One that the release lacks is made from `confusable-plain`."""
    try:
        return qosdx.load_scenario(name)
    except qosdx.InputError:
        if "lasting" in name:
            make_runaways_last()
        settings = {"actions.max_replicas": 1} if "stateful" in name else {}
        return qosdx.load_scenario("confusable-plain", settings)


scenario, first, count = scenario_named(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
runs = [qosdx.run(scenario, seed=seed, manager="blind") for seed in range(first, first + count)]
print(json.dumps([{"seed": run.seed, **run.totals} for run in runs]))

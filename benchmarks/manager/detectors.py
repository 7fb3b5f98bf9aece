"""This script compares the overload detectors by lead time, false alarms, misses and utility.

It also measures what changes when the characterization steers the `holt` detector and the
consolidation of nodes.
"""

import qosdx
from benchmarks.support import print_table
from qosdx.rms.observe.detectors import DETECTORS

SEEDS = 8
LEVELS = [
    {"wcet": f"{wcet}ms", "utility": worth} for wcet, worth in ((35, 0.5), (65, 0.8), (100, 1))
]

# This fleet has nodes of all three classes of the characterization: four follow a cycle into
# overload, four are noisy, and four are nearly idle.
MIXED = {
    "format": 1,
    "duration": "1200s",
    "nodes": [{"name": name, "count": 4} for name in ("cyclic", "noisy", "idle")],
    "tasks": [
        {
            "name": name,
            "node": name,
            "count": count,
            "period": period,
            "levels": LEVELS,
            "workload": load,
        }
        for name, count, period, load in [
            ("cyclic", 12, "400ms", {"daily": 0.5, "day": "200s", "drift": 0.02}),
            ("noisy", 12, "400ms", {"drift": 0.2, "drift_time": "1s", "update": "1s"}),
            ("idle", 4, "1s", {}),
        ]
    ],
    "monitors": {"noise": 0.05},
}


def runs(scenario: qosdx.Scenario, **settings: object) -> qosdx.Comparison:
    """Return the runs of `blind` on the scenario, with the given settings of the manager."""
    varied = scenario.with_settings({f"manager.{key}": value for key, value in settings.items()})
    return qosdx.compare(varied, ["blind"], seeds=SEEDS, jobs=-1)


def detectors(name: str, scenario: qosdx.Scenario) -> None:
    """Print a table that compares the detectors on one scenario.

    Lead time and false alarms come from dry runs, in which the manager enacts nothing.
    """
    rows = []
    for detector in DETECTORS:
        watched = runs(scenario, detector=detector, dry_run=True).means.iloc[0]
        managed = runs(scenario, detector=detector).means.iloc[0]
        warned = f"{watched['lead_time_s']:.1f}", f"{watched['false_alarms']:.0f}"
        rows.append(
            [detector, *warned, *(f"{managed[k]:.2f}" for k in ("miss_pct", "utility_lost_pct"))]
        )
    header = ["Detector", "Lead time, s", "False alarms a run", "Misses, %", "Utility lost, %"]
    print_table(f"Detectors on {name}", header, rows)


def steering(name: str, scenario: qosdx.Scenario) -> None:
    """Print a table of `holt` with and without steering, and with and without consolidation."""
    rows = []
    for watt_value in (0.0, 0.003):
        for steer in (False, True):
            mean = runs(scenario, detector="holt", watt_value=watt_value, steer=steer).means.iloc[0]
            figures = [f"{mean['false_alarms']:.0f}", f"{mean['utility_lost_pct']:.2f}"]
            figures += [f"{mean['miss_pct']:.2f}", f"{mean['energy_kj']:,.0f}"]
            rows.append([watt_value, "yes" if steer else "no", *figures])
    header = [
        "watt_value",
        "Steered",
        "False alarms a run",
        "Utility lost, %",
        "Misses, %",
        "Energy, kJ",
    ]
    print_table(f"Steering `holt` on {name}", header, rows)


def main() -> None:
    reference = qosdx.load_scenario("reference", {"duration": "900s"})
    for name, scenario in ("`reference`", reference), ("a mixed fleet", qosdx.load_scenario(MIXED)):
        detectors(name, scenario)
        steering(name, scenario)


if __name__ == "__main__":
    main()

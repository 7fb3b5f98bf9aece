"""This script scores our methods on real incidents, after training on others or in simulation.

It takes about 4 minutes on two cores.
"""

import pandas as pd
from joblib import Parallel, delayed

import qosdx
from benchmarks.support import DATA, has_data, print_table
from qosdx.diagnosis import Incident, IncidentEvaluation, evaluate_incidents, read_incidents
from qosdx.reports.incidents import tables

OTHER_SEEDS = (1, 2, 3, 4)  # A forest is random, and on so few incidents that shows.
# Between them these have faults of CPU and of latency. Nobody acted on the real faults, so the
# manager does not act on the simulated ones.
SIMULATED, EPISODES = ("reference-plain", "air-defence"), 120


def show(title: str, found: IncidentEvaluation) -> None:
    print(f"\n## {title}\n\n{found.finding}")
    for heading, table in tables(found).items():
        print_table(heading, list(table), table.to_numpy().tolist())


def simulated() -> list[Incident]:
    scenarios = (qosdx.load_scenario(name, {"manager.dry_run": True}) for name in SIMULATED)
    return [each for own in scenarios for each in qosdx.generate_incidents(own, EPISODES, jobs=-1)]


def main() -> None:
    real, evaluate = read_incidents(DATA / "incidents"), delayed(evaluate_incidents)
    calls = [evaluate(real), evaluate(simulated(), real, ["knn", "tree", "forest"])]
    calls += [evaluate(real, methods=["forest"], seed=seed) for seed in OTHER_SEEDS]
    systems = sorted({each.system for each in real})
    calls += [evaluate([i for i in real if i.system == name], methods="forest") for name in systems]
    on_real, on_simulated, *others = Parallel(-1)(calls)
    repeats, alone = others[: len(OTHER_SEEDS)], others[len(OTHER_SEEDS) :]
    show("Trained on the other groups of real incidents", on_real)
    show("Trained in simulation", on_simulated)
    hits = pd.concat(each.hits for each in alone)
    split = "holding out each group of each system"
    show("Trained on the same system alone", IncidentEvaluation(hits, split, (), {}))
    shares = [round(each.summary["top1"]["forest"], 3) for each in (on_real, *repeats)]
    print_table("The forest's top-1 under each seed", ["0", *map(str, OTHER_SEEDS)], [shares])


if __name__ == "__main__" and has_data():
    main()

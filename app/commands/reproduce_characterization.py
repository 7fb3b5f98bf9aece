"""`qosdx reproduce characterization`: the paper's experiments on a simulated data centre."""

from qosdx import terminal
from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder


def reproduce_characterization(
    seed: Seed = 1000, out: OutFolder = None, force: Force = False, json: Json = False
) -> None:
    """Casolari, Colajanni and Tosi: server classes, a change on day 19, and the cost of PCA."""
    from qosdx.characterization.paper import claims, cost, filtering
    from qosdx.scenarios import Simulation, load_scenario

    with results_folder(out, force, reads=()) as folder:
        with terminal.progress("Simulating 22 days") as advance:
            result = Simulation(load_scenario("datacenter"), seed=seed).finish(advance)
        experiments = claims.run_experiments(claims.cpu_series(result.nodes_over_time))
        table = claims.claims_table(experiments)
        filtered = filtering.agreement_table({name: e.week for name, e in experiments.items()})
        with terminal.progress("Timing") as advance:
            timings = cost.measure_cost(cost.SIZES, advance)
        if folder is not None:
            from qosdx.reports.reproduce_characterization import write_report

            write_report(folder, experiments, table, filtered, timings, seed)
        if json:
            terminal.show_json(
                {
                    "seed": seed,
                    "claims": table.to_dict("records"),
                    "readings": {name: found.figures for name, found in experiments.items()},
                    "filtered_baseline": filtered.to_dict("records"),
                    "cost": timings.to_dict("records"),
                }
            )
            return
        shown = claims.readable(table)
        terminal.show_table(list(shown), shown.to_numpy().tolist())
        lines = ["", claims.CRITERIA, claims.claims_sentence(table)]
        lines += [filtering.agreement_sentence(filtered), "", cost.CLAIM]
        for line in [*lines, *cost.cost_sentences(timings)]:
            terminal.say(line)

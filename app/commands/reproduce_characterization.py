"""`qosdx reproduce characterization` repeats a paper's experiments on a simulated data centre."""

from qosdx import terminal
from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder


def reproduce_characterization(
    seed: Seed = 1000, out: OutFolder = None, force: Force = False, json: Json = False
) -> None:
    """Test the claims of Casolari, Colajanni and Tosi about classifying servers by their load.

    The command simulates 50 servers for 22 days, with a new application on day 19. It classifies
    the servers by principal component analysis (PCA), looks for that change, and times the
    analysis. Each claim is tested twice: with the paper's formulas as printed, and with our reading
    of them.

    Example: qosdx reproduce characterization --out reproduced
    """
    from qosdx.characterization.paper import claims, cost, filtering
    from qosdx.scenarios import Simulation, load_scenario

    with results_folder(out, force, reads=()) as folder:
        with terminal.progress("Simulating 22 days") as advance:
            result = Simulation(load_scenario("datacenter"), seed=seed).finish(advance)
        experiments = claims.run_experiments(claims.cpu_series(result.nodes_over_time))
        table = claims.claims_table(experiments)
        weeks = {reading: experiment.week for reading, experiment in experiments.items()}
        filtered = filtering.agreement_table(weeks)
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
        terminal.show_frame(claims.readable(table))
        terminal.say()
        terminal.say(claims.CRITERIA)
        terminal.say(claims.claims_sentence(table))
        terminal.say(filtering.agreement_sentence(filtered))
        terminal.say()
        for sentence in cost.CLAIM, *cost.cost_sentences(timings):
            terminal.say(sentence)

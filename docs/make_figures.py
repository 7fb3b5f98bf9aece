"""Draws the manual's plots of single runs. Run: python docs/make_figures.py"""

from pathlib import Path

import qosdx

DOCS = Path(__file__).parent


def main() -> None:
    first_look = qosdx.load_scenario("first-look")
    congested = qosdx.load_scenario("fault-congested-link")
    driving = qosdx.load_scenario("driving", {"duration": "10s"})
    figures = {
        "tutorial-unmanaged": qosdx.plot_timeline(qosdx.run(first_look, manager="none")),
        "tutorial-managed": qosdx.plot_timeline(qosdx.run(first_look)),
        "chains": qosdx.plot_chains(qosdx.run(congested)),
        "driving": qosdx.plot_graphs(qosdx.run(driving)),
    }
    for name, figure in figures.items():
        figure.savefig(DOCS / "figures" / f"{name}.png", dpi=110)


if __name__ == "__main__":
    main()

"""What `qosdx evaluate` shows of a folder of incidents: tables, a JSON document, and a report.

An *incident* is one fault, with the raw time series around it. A method ranks all parts of the
system by suspicion, and is scored by how high it ranks the faulty one.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from qosdx.core.files import write_csv
from qosdx.diagnosis import IncidentEvaluation
from qosdx.diagnosis.locating.untrained import BASELINES
from qosdx.plots.locating import located
from qosdx.reports.benchmark.tables import Column, worded
from qosdx.reports.page import Report
from qosdx.vocabulary import RANKING

_SCORES = (
    Column("top1", ".2f", "top1_{}"),
    Column("top3", ".2f", "top3_{}"),
    Column("cause_right", ".2f", "cause_right_{}"),
)
_LEAD = Column("lead", "+.2f", "{}")


def tables(found: IncidentEvaluation) -> dict[str, pd.DataFrame]:
    """Return each table as text, by its title. Brackets hold 95% intervals."""
    shown = {
        "How often the faulty part was found, with 95% intervals": worded(found.summary, _SCORES),
        "Faulty part ranked first: the lead over each baseline": _wide(found.leads, _LEAD),
    }
    for key, scores in _parts(found).items():
        sizes = scores["incidents"].groupby(key).first()
        with_sizes = {name: f"{name} ({size})" for name, size in sizes.items()}
        named = scores.rename(index=with_sizes, level=key)
        title = f"Faulty part ranked first, by {key} (with its number of incidents)"
        shown[title] = _wide(named.swaplevel(), _SCORES[0])
    return shown


def _parts(found: IncidentEvaluation) -> dict[str, pd.DataFrame]:
    """Return the scores by cause and, if there are several systems, by system."""
    by_system = {"system": found.by_system} if found.hits["system"].nunique() > 1 else {}
    return {"cause": found.by_cause, **by_system}


def _wide(scores: pd.DataFrame, column: Column) -> pd.DataFrame:
    """Return one score as text, with the index's first level as rows and its second as columns."""
    texts = scores.apply(column.text, axis=1)
    rows, columns = (texts.index.unique(level) for level in (0, 1))
    wide = texts.unstack().reindex(index=rows, columns=columns)
    return wide.reset_index(allow_duplicates=True)


def document(found: IncidentEvaluation) -> dict[str, Any]:
    """Return what `--json` prints."""

    def scores_of(name: str) -> dict[str, Any]:
        return {
            **found.summary.loc[[name]].to_dict("index")[name],
            "by_cause": found.by_cause.loc[name].to_dict("index"),
            "by_system": found.by_system.loc[name].to_dict("index"),
        }

    methods = [name for name in found.summary.index if name not in BASELINES]
    return {
        "split": found.split,
        "warnings": found.warnings,
        "methods": {
            name: scores_of(name) | {"leads": found.leads.loc[name].to_dict("index")}
            for name in methods
        },
        "baselines": {name: scores_of(name) for name in BASELINES},
    }


def write_report(folder: Path, found: IncidentEvaluation, name: str) -> None:
    """Write report.html, its tables and its figure into `folder`."""
    report = Report(folder, f"Locating faults in {name}", found.finding)
    report.explain(found.summary.index, RANKING)
    if found.warnings:
        report.section("Read with care")
        report.bullets(found.warnings)
    caption = "Lines are 95% intervals. They allow for the incidents of one group being alike."
    report.figure("located", located(found), caption)
    for title, table in tables(found).items():
        report.section(title)
        report.table(None, table)
    report.paragraph("Each incident's result is in hits.csv. A tie counts as a draw by lot.")
    files = {"scores": found.summary, "leads": found.leads}
    files |= {f"by_{key}": scores for key, scores in _parts(found).items()}
    for stem, table in files.items():
        write_csv(folder / f"{stem}.csv", table.reset_index())
    write_csv(folder / "hits.csv", found.hits)
    report.write()

"""What `qosdx evaluate` shows of a folder of incidents: tables, a document, and a report."""

from pathlib import Path
from typing import Any

import pandas as pd

from qosdx.core.files import write_csv
from qosdx.diagnosis import IncidentEvaluation
from qosdx.diagnosis.locating.untrained import BASELINES
from qosdx.plots.locating import located
from qosdx.reports.benchmark.tables import Column, worded
from qosdx.reports.page import Report

_SCORES = (
    Column("Ranked first", "top1", ".2f", "top1_{}"),
    Column("Among the first three", "top3", ".2f", "top3_{}"),
    Column("Cause right", "cause_right", ".2f", "cause_right_{}"),
)
_LEAD = Column("", "lead", "+.2f", "{}")


def tables(found: IncidentEvaluation) -> dict[str, pd.DataFrame]:
    """Return each table as text, by its heading. Brackets hold 95% intervals."""
    shown = {
        "How often the faulty target was found, with 95% intervals": worded(found.summary, _SCORES),
        "Ranked first: the lead over each baseline": _wide(found.leads, _LEAD),
    }
    for key, scores in _parts(found).items():
        sizes = scores["incidents"].groupby(key).first()
        named = scores.rename(index={name: f"{name} ({n})" for name, n in sizes.items()}, level=key)
        shown[f"Ranked first, by {key} (incidents)"] = _wide(named.swaplevel(), _SCORES[0])
    return shown


def _parts(found: IncidentEvaluation) -> dict[str, pd.DataFrame]:
    """Return the scores by cause and, if there are several systems, by system."""
    by_system = {"system": found.by_system} if found.hits["system"].nunique() > 1 else {}
    return {"cause": found.by_cause, **by_system}


def _wide(scores: pd.DataFrame, column: Column) -> pd.DataFrame:
    """Return one figure as text, with a row for the first level of the index."""
    texts = scores.apply(column.text, axis=1)
    rows, columns = (texts.index.unique(level) for level in (0, 1))
    wide = texts.unstack().reindex(index=rows, columns=columns)
    return wide.reset_index(allow_duplicates=True)


def document(found: IncidentEvaluation) -> dict[str, Any]:
    """Return what --json prints."""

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
    if found.warnings:
        report.section("Read with care")
        report.bullets(found.warnings)
    caption = (
        "Lines are 95% intervals, which count the incidents of one group as alike. chance reads no "
        "measurement, z-score blames the largest deviation, and cpu-rise the largest rise of CPU."
    )
    report.figure("located", located(found), caption)
    for heading, table in tables(found).items():
        report.section(heading)
        report.table(None, table)
    report.paragraph("Each incident's result is in hits.csv. A tie counts as a draw by lot.")
    files = {"scores": found.summary, "leads": found.leads}
    for stem, table in (files | {f"by_{key}": each for key, each in _parts(found).items()}).items():
        write_csv(folder / f"{stem}.csv", table.reset_index())
    write_csv(folder / "hits.csv", found.hits)
    report.write()

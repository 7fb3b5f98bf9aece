"""`qosdx train` learns to name causes from labelled snapshots, and stores the model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.commands.options.common import Force, Json, Seed
from qosdx.commands.options.snapshots import (
    METHOD_NAMES,
    UNKNOWN_RATE,
    Episode,
    Ignore,
    K,
    LabelColumn,
    Table,
    read_snapshots,
    with_k,
)
from qosdx.core.files import check_output_file
from qosdx.terminal import progress, say, show_json, show_legend, show_table

_OUT = "Write the model to this file."
_METHOD = f"Train with this method, which is one of {METHOD_NAMES}."
_UNKNOWN = (
    f'Answer "unknown" for a snapshot that is far from all labelled ones. {UNKNOWN_RATE} By '
    "default the model always names a cause."
)


def train(
    table: Table,
    out: Annotated[Path, Option("--out", metavar="FILE", help=_OUT)],
    method: Annotated[str, Option("--method", metavar="NAME", help=_METHOD)] = "auto",
    k: K = None,
    unknown_pct: Annotated[
        float | None, Option("--unknown-pct", metavar="PERCENT", help=_UNKNOWN)
    ] = None,
    label: LabelColumn = "cause",
    episode: Episode = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train a model that names the cause of an alarm, and store it.

    The model learns from a table of labelled snapshots. The method auto trains a random forest,
    unless nearest neighbours or a decision tree beat it in cross-validation. qosdx diagnose applies
    the model to a table, and --model gives it to the manager in run, compare and sweep.

    Example: qosdx train snapshots.csv --method tree --out model.qosdx
    """
    from qosdx import diagnosis
    from qosdx.diagnosis.methods import create
    from qosdx.diagnosis.storage import check_storable

    learner = with_k([method], k)[method]
    if method != "auto":
        check_storable(create(learner, seed), method)
    check_output_file(out, force=force, reads=[table])
    snapshots = read_snapshots(table, label, episode, ignore)
    with progress("Training") as advance:
        model = diagnosis.train(
            snapshots,
            learner,
            seed=seed,
            unknown_pct=unknown_pct,
            label=label,
            episode=episode,
            ignore=ignore or (),
            progress=advance,
        )
    model.save(out)
    if json:
        keys = "method", "selection", "features", "causes"
        facts = {key: getattr(model, key) for key in keys}
        show_json({"model": str(out), "snapshots": len(snapshots), **facts})
        return
    if model.selection:
        show_table(["method", "cross-validated macro-F1"], model.selection.items())
        say()
        show_legend(model.selection, "The forest is kept unless another beats it in every fold.")
    sizes = f"{len(model.features)} features and {len(model.causes)} causes"
    say(f"Wrote {out}: {model.method}, trained on {len(snapshots):,} snapshots with {sizes}.")

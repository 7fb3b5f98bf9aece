"""`qosdx train`: learn causes from labelled snapshots, and store the model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.commands.options.common import Force, Json, Seed
from qosdx.commands.options.snapshots import (
    METHOD_NAMES,
    Episode,
    Ignore,
    K,
    LabelColumn,
    Table,
    read_snapshots,
    with_k,
)
from qosdx.core.files import check_output_file
from qosdx.terminal import progress, say, show_json, show_table

_UNKNOWN = 'Answer "unknown" far from all labelled cases; wrongly so for about P% of known ones.'


def train(
    table: Table,
    out: Annotated[Path, Option("--out", metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option("--method", metavar="M", help=f"{METHOD_NAMES}.")] = "auto",
    k: K = None,
    unknown_pct: Annotated[
        float | None, Option("--unknown-pct", metavar="P", help=_UNKNOWN)
    ] = None,
    label: LabelColumn = "cause",
    episode: Episode = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Learn causes from labelled snapshots, and store the model."""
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
        facts = {n: getattr(model, n) for n in ("method", "selection", "features", "causes")}
        show_json({"model": str(out), "snapshots": len(snapshots), **facts})
        return
    if model.selection:
        show_table(["method", "cross-validated macro-F1"], model.selection.items())
        say("The forest is kept unless another method beats it in every fold.\n")
    say(
        f"Wrote {out}: {model.method}, trained on {len(snapshots):,} snapshots with "
        f"{len(model.features)} features and {len(model.causes)} causes."
    )

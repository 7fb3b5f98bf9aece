"""Choosing one of an input's metrics: by its name, or as the best measure of a resource's load.

A *resource* is the CPU, the memory, the disk, the network or the missed deadlines. The choice is
made on *blocks*, which are sets of series that are each labelled with a server and a metric.
"""

from collections.abc import Sequence

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import Block
from qosdx.formats.names.vocabulary import CPU_STATES, RESOURCE_OF, is_generic, merit, resource_in
from qosdx.formats.stated import Question


def metrics_in(blocks: Sequence[Block]) -> list[str]:
    """Return the distinct names of the metrics in `blocks`, in order of first appearance."""
    return list(dict.fromkeys(each.metric for b in blocks for each in b.labels if each.metric))


def keep_one_metric(
    blocks: list[Block], wanted: str | None, source: str, notes: list[str], *, alone: bool
) -> tuple[list[Block], str | None]:
    """Reduce the blocks to the columns of one metric. Columns that name no metric are kept too.

    Args:
        blocks: The series of all files.
        wanted: The metric that the user asked for, or None for the CPU's load.
        source: What messages call the input.
        notes: The list that receives a sentence for whatever is left out or assumed.
        alone: Whether the user asked for no other metric. If so, a note lists the others.

    Returns:
        The reduced blocks, and the metric's name. That is `wanted` if the input names no metric.

    Raises:
        InputError: If no metric matches `wanted`.
        Question: If several metrics fit equally well, or none is plainly the CPU's load.
    """
    names = metrics_in(blocks)
    if not names:
        if wanted:
            notes.append(f"The input names no metric, so its values are taken as {quoted(wanted)}.")
        return blocks, wanted
    fitting = metrics_like(wanted, names, source) if wanted else _by_default(names)
    if len(fitting) != 1:
        problem = f" like {quoted(wanted)}" if wanted else ", and none is plainly the CPU's load"
        if not wanted and len(CPU_STATES.intersection(names)) > 1:
            problem += (
                ". Some are its parts: for the whole, add a column 'cpu' that sums the busy ones"
            )
        answers = [("metric", name) for name in fitting or names]
        raise Question(
            f"{source} holds several metrics{problem}.", answers, ("metric", wanted or "")
        )
    [metric] = fitting
    if len(names) > 1 and alone:
        others = listed(name for name in names if name != metric)
        remedy = "" if wanted else " Choose one or several with --metric."
        notes.append(f"Read the metric {quoted(metric)}; the input also has {others}.{remedy}")
    kept = [
        block.select([c for c, label in enumerate(block.labels) if label.metric in (metric, None)])
        for block in blocks
    ]
    kept = [block for block in kept if block.labels]
    if lacking := sorted({b.path for b in blocks} - {b.path for b in kept}):
        files = listed(path.name for path in lacking)
        notes.append(f"Left out {files}: no {quoted(metric)} there.")
    return kept, metric


def _best_of(resource: str | None, names: list[str]) -> list[str]:
    """Return the names that rank highest, by `merit`, as the load of `resource`."""
    fitting = [name for name in names if resource and resource_in(name) == resource]
    best = max(filter(None, map(merit, fitting)), default=None)
    return [name for name in fitting if best and merit(name) == best]


def _by_default(names: list[str]) -> list[str]:
    """Return the candidates for the default metric: the CPU's load, or else a lone or plain one."""
    plain = [name for name in names if len(names) == 1 or is_generic(name) or name == "column 1"]
    return _best_of("cpu", names) or plain


def metrics_like(wanted: str, names: list[str], source: str) -> list[str]:
    """Return the `names` that match `wanted`.

    `wanted` is tried first as a whole name, then as a resource such as "cpu", and last as a part of
    a name.

    Raises:
        InputError: If no name matches. The message calls the input `source`.
    """
    folded = wanted.casefold()
    fitting = (
        [name for name in names if name == wanted]
        or [name for name in names if name.casefold() == folded]
        or _best_of(RESOURCE_OF.get(folded), names)
        or [name for name in names if folded in name.casefold()]
    )
    if not fitting:
        raise InputError(f"{source} has no metric {quoted(wanted)}. {suggest(wanted, names)}")
    return fitting

"""The `qosdx` command: the table of commands, and how each failure ends."""

import errno
import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from qosdx import __version__
from qosdx.commands.benchmark import benchmark
from qosdx.commands.characterize import characterize
from qosdx.commands.check import check
from qosdx.commands.compare import compare, sweep
from qosdx.commands.demo import demo
from qosdx.commands.diagnose import diagnose
from qosdx.commands.evaluate import evaluate
from qosdx.commands.generate import generate
from qosdx.commands.lab import lab
from qosdx.commands.latency import latency
from qosdx.commands.options.repeats import Command
from qosdx.commands.reproduce_characterization import reproduce_characterization
from qosdx.commands.reproduce_diagnosis import reproduce_diagnosis
from qosdx.commands.run import run
from qosdx.commands.scenarios import convert, scenarios
from qosdx.commands.train import train
from qosdx.core.errors import InputError, Notice
from qosdx.terminal import note, say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
reproduce = typer.Typer(
    no_args_is_help=True, help="Rerun a paper's experiments, beside its claims."
)

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Simulate": [demo, lab, scenarios, check, convert, run],
    "Diagnose": [generate, train, diagnose, evaluate, latency],
    "Experiment": [benchmark, compare, sweep, characterize],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=panel)(command)
reproduce.command("diagnosis", cls=Command)(reproduce_diagnosis)
reproduce.command("characterization", cls=Command)(reproduce_characterization)
app.add_typer(reproduce, name="reproduce", rich_help_panel="Experiment")


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Simulate a QoS-aware real-time resource manager that diagnoses its own problems.

    Start with: qosdx demo
    """
    if version:
        say(f"qosdx {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command. Exits with 2 on bad input, 1 when the system fails us, 130 on Ctrl-C."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    _tidy_up_when_ended()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="qosdx")
    except InputError as error:
        _fail(2, f"Error: {error}")
    except OSError as error:
        _fail(1, f"Error: {_explain(error)}")
    except MemoryError:
        _fail(1, "Error: The memory is full. Use a smaller scenario or table, or fewer --jobs.")
    except SystemExit as ending:
        if ending.code == 130:
            note("Interrupted. No file was left half-written.")
        raise
    sys.exit(0)


def _tidy_up_when_ended() -> None:
    """Let `kill`, a batch queue or a closed terminal end a command as Ctrl-C does.

    The command then removes its unfinished files. Its exit code is the one that a shell reports.
    """
    for ending in signal.Signals:
        is_fatal = ending.name in ("SIGTERM", "SIGHUP")  # Windows has no SIGHUP.
        if is_fatal and signal.getsignal(ending) == signal.SIG_DFL:  # `nohup` has changed it.
            with suppress(ValueError):  # Only a program's main thread can handle signals.
                signal.signal(ending, lambda number, _: sys.exit(128 + number))


def _show_warning(message: object, category: type, *_: object, **__: object) -> None:
    note(f"{'Note' if issubclass(category, Notice) else 'Warning'}: {message}")


def _explain(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"{os.strerror(error.errno)}. No file was left half-written. "
            "Free some space, or choose another --out."
        )
    return f"{error.filename}: {error.strerror}." if error.filename else str(error)


def _fail(code: int, message: str) -> NoReturn:
    note(message)
    sys.exit(code)

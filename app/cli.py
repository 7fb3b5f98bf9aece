"""The `qosdx` command: the table of its subcommands, and how each kind of failure ends.

Each subcommand is a function in `qosdx.commands`, and that function's docstring is its help.
"""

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
from qosdx.commands.options.help_pages import MANAGERS_EXPLAINED, Group
from qosdx.commands.options.repeats import Command
from qosdx.commands.reproduce_characterization import reproduce_characterization
from qosdx.commands.reproduce_diagnosis import reproduce_diagnosis
from qosdx.commands.run import run
from qosdx.commands.scenarios import convert, scenarios
from qosdx.commands.train import train
from qosdx.core.errors import InputError, Notice
from qosdx.terminal import note, say

app = typer.Typer(
    cls=Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
reproduce = typer.Typer(
    cls=Group, no_args_is_help=True, help="Repeat a paper's experiments, and test its claims."
)

# The help lists the commands under these titles, and in this order.
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Simulate": [demo, lab, scenarios, check, convert, run],
    "Diagnose": [generate, train, diagnose, evaluate, latency],
    "Experiment": [benchmark, compare, sweep, characterize],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        epilog = MANAGERS_EXPLAINED if command in (run, compare, sweep) else None
        app.command(cls=Command, rich_help_panel=panel, epilog=epilog)(command)
reproduce.command("diagnosis", cls=Command)(reproduce_diagnosis)
reproduce.command("characterization", cls=Command)(reproduce_characterization)
app.add_typer(reproduce, name="reproduce", rich_help_panel="Experiment")


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Simulate a QoS-aware real-time resource manager that diagnoses its own problems.

    A cluster of nodes runs tasks with deadlines, and faults strike it. A manager answers each alarm
    by moving or restarting a task, or by lowering its quality of service (QoS). A diagnoser can
    tell the manager what caused the alarm. Each command explains itself with --help.

    Example: qosdx demo
    """
    if version:
        say(f"qosdx {__version__}")
        sys.exit(0)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command, and exit with its code.

    The code is 0 on success, 2 for bad input, 1 for a failure such as a full disk, and 130 after
    Ctrl-C.

    Args:
        arguments: The words after `qosdx`. By default they are those of the command line.

    Raises:
        SystemExit: Always.
    """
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
        # A signal that has another handler already, as under `nohup`, keeps that handler.
        if is_fatal and signal.getsignal(ending) == signal.SIG_DFL:
            with suppress(ValueError):  # Only a program's main thread can handle signals.
                signal.signal(ending, lambda number, _: sys.exit(128 + number))


def _show_warning(message: object, category: type, *_: object, **__: object) -> None:
    """Print a warning as one line, without the file and the source line that Python would add."""
    note(f"{'Note' if issubclass(category, Notice) else 'Warning'}: {message}")


def _explain(error: OSError) -> str:
    """Return the message for an error of the system, with a remedy if the disk is full."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"{os.strerror(error.errno)}. No file was left half-written. "
            "Free some space, or choose another --out."
        )
    return f"{error.filename}: {error.strerror}." if error.filename else str(error)


def _fail(code: int, message: str) -> NoReturn:
    note(message)
    sys.exit(code)

"""Adjusts how typer lays out the help of every command."""

import inspect
from typing import Any

from typer.core import TyperGroup

from qosdx.vocabulary import MANAGERS, legend

MANAGERS_EXPLAINED = "\n\n".join(["The bundled managers are these.", *legend(MANAGERS)])


class PlainHelp:
    """A mixin for typer's commands, whose help then fits any width and gives switches no type."""

    help: str | None

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Print the help of the command."""
        # Typer keeps a docstring's line breaks, which are ragged in a narrower terminal.
        paragraphs = inspect.cleandoc(self.help or "").split("\n\n")
        self.help = "\n\n".join(each.replace("\n", " ") for each in paragraphs)
        super().format_help(ctx, formatter)  # type: ignore[misc]

    def get_params(self, ctx: Any) -> list[Any]:
        """Return the command's arguments and flags, with `--help` among them."""
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            # Without an empty metavar, typer shows "<bool>" as if the switch took a value.
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class Group(PlainHelp, TyperGroup):
    """A command that has subcommands, such as `qosdx` itself."""

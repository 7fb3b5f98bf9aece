"""Makes sure that a flag which takes one value, and is given several, loses none in silence."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from qosdx.commands.options.help_pages import PlainHelp
from qosdx.core.errors import InputError
from qosdx.terminal import note

# Other commands take these repeatedly, so whoever repeats one expects every value to count.
_REPEATABLE_ELSEWHERE = {
    "--method": "evaluate, compare and sweep take several",
    "--model": "compare and sweep take several",
    "--manager": "compare and sweep take several",
}


class Command(PlainHelp, TyperCommand):
    """A command that warns of a repeated flag.

    As in other programs the last value counts, so that a script can override its own defaults.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the command line, after a warning for each flag whose earlier values are dropped.

        Returns:
            The words that are left over.

        Raises:
            InputError: If `--method`, `--model` or `--manager` is repeated, and the command takes
                one.
        """
        values, _, in_order = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(in_order).items():
            if times == 1 or option.multiple or getattr(option, "is_flag", False):
                continue
            flag = option.opts[0]
            if flag in _REPEATABLE_ELSEWHERE:
                remedy = _REPEATABLE_ELSEWHERE[flag]
                raise InputError(f"{self.name} takes one {flag}. Give it once; {remedy}.")
            last = values[str(option.name)]
            note(f"Warning: {flag} is given {times} times, and only the last counts: {last}.")
        return super().parse_args(ctx, args)

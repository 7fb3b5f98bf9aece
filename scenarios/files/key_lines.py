"""Finds the line on which each key of a TOML text stands, so that an error can point to it.

Python's TOML parser does not report lines, so this file has a small scanner of its own. It runs
only on text that the parser has accepted, and therefore checks nothing.
"""

import re
import tomllib
from collections import deque

# A path holds the keys and list indexes that lead to a value, such as ("tasks", 1, "period").
KeyPath = tuple[str | int, ...]

# This matches TOML's four kinds of string: multi-line or not, in double or in single quotes.
_STRING = (
    r'"""(?:\\.|[^\\])*?"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:\\.|[^"\\])*"'
    r"|'[^']*'"
)
# A token is a comment, a string, a punctuation mark, a line end, or a run of other characters.
_TOKEN = re.compile(rf"#[^\n]*|{_STRING}|[\[\]{{}}=,\n]|[^\s\[\]{{}}=,#\"']+", re.DOTALL)


def key_lines(text: str) -> dict[KeyPath, int]:
    """Return the line on which each table, key and list item first appears, by its path.

    Lines count from 1. The text must be valid TOML.
    """
    return _Scanner(text).scan()


class _Scanner:
    """Walks through the tokens of a text, and notes the line of each path that it meets."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(each for each in _TOKEN.findall(text + "\n") if each[0] != "#")
        self._line = 1
        self._lines: dict[KeyPath, int] = {}
        # For each [[list]] of tables, this holds the index of its latest table.
        self._last_table: dict[KeyPath, int] = {}

    def scan(self) -> dict[KeyPath, int]:
        """Return the first line of each path in the text."""
        table: KeyPath = ()
        while self._tokens:
            if self._tokens[0] == "\n":
                self._take()
            elif self._tokens[0] == "[":
                table = self._header()
            else:
                self._value(table + self._key(until="="))
        return self._lines

    def _take(self) -> str:
        """Return the next token and remove it, counting the lines that it ends."""
        token = self._tokens.popleft()
        self._line += token.count("\n")
        return token

    def _note(self, path: KeyPath) -> None:
        """Record the current line for a path and the tables above it, unless they have one."""
        for length in range(1, len(path) + 1):
            self._lines.setdefault(path[:length], self._line)

    def _key(self, until: str) -> KeyPath:
        """Return the path of the next key, such as a."b c", and consume the `until` after it."""
        text = ""
        while (token := self._take()) != until:
            text += token
        # The real parser resolves the quotes and dots. It gives nested tables with one key each.
        path, table = [], tomllib.loads(f"{text} = 0")
        while table:
            [(key, table)] = table.items()
            path.append(key)
        return tuple(path)

    def _header(self) -> KeyPath:
        """Return the path of the next [table] or [[table]] header, and consume that header."""
        self._take()
        is_in_list = self._tokens[0] == "["
        if is_in_list:
            self._take()
        *parents, name = self._key(until="]")
        path: KeyPath = ()
        for key in parents:
            path += (key,)
            if path in self._last_table:
                path += (self._last_table[path],)
        path += (name,)
        if is_in_list:
            self._take()
            self._last_table[path] = self._last_table.get(path, -1) + 1
            path += (self._last_table[path],)
        self._note(path)
        return path

    def _value(self, path: KeyPath) -> None:
        """Consume the value at `path`, and note the lines of any items or keys inside it."""
        self._note(path)
        opening = self._take()
        if opening not in ("[", "{"):
            while self._tokens[0] not in ("\n", ",", "]", "}"):  # A date can have a space in it.
                self._take()
            return
        items = 0
        while self._tokens[0] not in ("]", "}"):
            if self._tokens[0] in ("\n", ","):
                self._take()
            elif opening == "{":
                self._value(path + self._key(until="="))
            else:
                self._value((*path, items))
                items += 1
        self._take()

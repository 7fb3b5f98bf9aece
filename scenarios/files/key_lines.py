"""The line on which each key of a TOML text stands, which Python's parser does not tell."""

import re
import tomllib
from collections import deque

KeyPath = tuple[str | int, ...]  # These are the keys, and the places in lists, down to a value.

_STRING = (
    r'"""(?:\\.|[^\\])*?"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:\\.|[^"\\])*"'
    r"|'[^']*'"
)
_TOKEN = re.compile(rf"#[^\n]*|{_STRING}|[\[\]{{}}=,\n]|[^\s\[\]{{}}=,#\"']+", re.DOTALL)


def key_lines(text: str) -> dict[KeyPath, int]:
    """Return the line, from 1, on which each table, key and item of a list first appears.

    The text must be valid TOML.
    """
    return _Scanner(text).scan()


class _Scanner:
    """Walks through the tokens of a text, and notes the line of each path that it meets."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(each for each in _TOKEN.findall(text + "\n") if each[0] != "#")
        self._line = 1
        self._lines: dict[KeyPath, int] = {}
        self._last_table: dict[KeyPath, int] = {}  # Each [[list]] has reached this place.

    def scan(self) -> dict[KeyPath, int]:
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
        token = self._tokens.popleft()
        self._line += token.count("\n")
        return token

    def _note(self, path: KeyPath) -> None:
        for length in range(1, len(path) + 1):
            self._lines.setdefault(path[:length], self._line)

    def _key(self, until: str) -> KeyPath:
        """Take a key such as a."b c". The real parser resolves its quotes and dots."""
        text = ""
        while (token := self._take()) != until:
            text += token
        path, table = [], tomllib.loads(f"{text} = 0")
        while table:
            [(key, table)] = table.items()
            path.append(key)
        return tuple(path)

    def _header(self) -> KeyPath:
        """Take a [table] or a [[table]], and return its path."""
        self._take()
        if is_in_list := self._tokens[0] == "[":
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

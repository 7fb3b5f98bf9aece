"""The sessions of all tabs."""

from qosdx.core.errors import InputError
from qosdx.lab import limits
from qosdx.lab.session import Session
from qosdx.scenarios import Scenario


class Sessions:
    """Those of all tabs. A closed tab's is kept until its place is needed."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._by_tab: dict[str, Session] = {}

    def of_tab(self, tab: str, open_tabs: set[str | None], former: str | None = None) -> Session:
        """Raises InputError if the tab is new, and the lab is full.

        Some browsers give a tab a new name as it reloads. A copy of an open tab starts afresh.
        """
        if former in self._by_tab and former not in open_tabs:
            self._by_tab[tab] = self._by_tab.pop(former)
        if tab not in self._by_tab and len(self._by_tab) >= limits.TABS:
            closed = [other for other in self._by_tab if other not in open_tabs]
            if not closed:
                raise InputError(
                    f"The lab is full: {limits.TABS} tabs are open. Close one, and reload."
                )
            del self._by_tab[closed[0]]
        session = self._by_tab.pop(tab) if tab in self._by_tab else Session(self._scenario)
        self._by_tab[tab] = session  # as the newest
        return session

    def playing(self, open_tabs: set[str | None]) -> int:
        """How many share the server's time."""
        return sum(each.is_playing for tab, each in self._by_tab.items() if tab in open_tabs)

"""Keeps a session, with its runs and diagnosers, for each browser tab that opens the lab."""

from qosdx.core.errors import InputError
from qosdx.lab import limits
from qosdx.lab.session import Session
from qosdx.scenarios import Scenario


class Sessions:
    """The sessions of all tabs. A closed tab's session is kept until a new tab needs its place.

    Args:
        scenario: The scenario with which each new session begins.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._by_tab: dict[str, Session] = {}

    def of_tab(self, tab: str, open_tabs: set[str | None], former: str | None = None) -> Session:
        """Return a tab's session, which is made if the tab is new.

        Some browsers give a tab a new ID when it reloads, so a tab inherits the session of its
        former ID. But if that ID is still open, this tab is a duplicate, and starts afresh.

        Args:
            tab: The tab's ID.
            open_tabs: The IDs of all tabs that are open.
            former: The ID that the tab had when it last loaded the page, if it has done so.

        Raises:
            InputError: If the tab is new, and as many tabs are open as the lab allows.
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
        # The session goes to the end, since those at the front are the first to be dropped.
        self._by_tab[tab] = session
        return session

    def playing(self, open_tabs: set[str | None]) -> int:
        """Return the number of open tabs whose runs are playing, and so share the server's time."""
        return sum(each.is_playing for tab, each in self._by_tab.items() if tab in open_tabs)

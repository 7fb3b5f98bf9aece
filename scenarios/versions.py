"""Which code made a result."""

import hashlib
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qosdx.scenarios.files.scenario import Scenario, plugins_used

_PACKAGES = ("qosdx", "numpy", "scipy", "pandas", "scikit-learn", "simpy")
_DECIDING = ("sim", "rms", "scenarios", "diagnosis", "characterization")  # a run's numbers


def plugin_records(scenario: Scenario, managers: Iterable[str]) -> list[dict[str, Any]]:
    """Each plug-in that was given or, if it is installed, used: its name, hash and parts in use."""
    used = plugins_used(scenario, [*managers, scenario.file.manager.policy])
    return [
        {
            "name": plugin.name,
            "sha256": plugin.sha256,
            "path": None if plugin.entry_point else plugin.path,
            "parts": [part for part, its_plugin in used.items() if its_plugin is plugin],
        }
        for plugin in scenario.parts.plugins
        if plugin.entry_point is None or plugin in used.values()
    ]


def versions() -> dict[str, str]:
    """Of Python, qosdx and the libraries that it computes with."""
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


@cache
def exact_version() -> str:
    """Such as "qosdx 0.2.0+1f2e3d4c, numpy 2.1.0". Runs that agree in this agree in their numbers.

    Two checkouts can share a version number, so a hash of the source follows it. NumPy is named
    since it draws the random numbers.
    """
    digest = hashlib.sha256()
    for name in _DECIDING:
        package = find_spec(f"qosdx.{name}")
        assert package is not None and package.origin is not None
        for path in sorted(Path(package.origin).parent.rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text(encoding="utf-8").encode())  # whatever its line ends
    return f"qosdx {version('qosdx')}+{digest.hexdigest()[:8]}, numpy {version('numpy')}"

"""Identifies the code that made a result: the versions of packages, and the hashes of sources.

Run folders, sweeps and Dask workers use this to notice when numbers come from different code.
"""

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
# `exact_version` hashes the source of these subpackages, which decide a run's numbers.
_DECIDING = ("core", "system", "sim", "rms", "scenarios", "diagnosis", "characterization")


def plugin_records(scenario: Scenario, managers: Iterable[str]) -> list[dict[str, Any]]:
    """Return a record of each plug-in file that was given, and each installed plug-in in use.

    Args:
        scenario: The scenario, which holds the plug-ins.
        managers: The names of the managers that ran, besides the scenario's own.

    Returns:
        For each plug-in its `name`, its `sha256`, its `path` unless it is an installed package, and
        the `parts` of it that are in use.
    """
    used = plugins_used(scenario, [*managers, scenario.file.manager.policy])
    records = []
    for plugin in scenario.parts.plugins:
        if plugin.entry_point is None or plugin in used.values():
            path = None if plugin.entry_point else plugin.path
            parts = [part for part, its_plugin in used.items() if its_plugin is plugin]
            records.append(
                {"name": plugin.name, "sha256": plugin.sha256, "path": path, "parts": parts}
            )
    return records


def versions() -> dict[str, str]:
    """Return the versions of Python, qosdx and the libraries that it computes with, by name."""
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


@cache
def exact_version() -> str:
    """Return a text that identifies the running code, such as "qosdx 0.2.0+1f2e3d4c, numpy 2.1.0".

    Runs that agree in this text are taken to give the same numbers. Two checkouts can share a
    version number, so a hash of the source follows it. NumPy is named because it draws the random
    numbers.
    """
    digest = hashlib.sha256()
    for name in _DECIDING:
        package = find_spec(f"qosdx.{name}")
        assert package is not None and package.origin is not None
        for path in sorted(Path(package.origin).parent.rglob("*.py"), key=Path.as_posix):
            # Reading the file as text makes the hash the same for Windows and Unix line ends.
            digest.update(path.read_text(encoding="utf-8").encode())
    source_hash = digest.hexdigest()[:8]
    return f"qosdx {version('qosdx')}+{source_hash}, numpy {version('numpy')}"

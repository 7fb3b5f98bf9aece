"""The public interface describes itself, its examples run, and the manual's reference has it all.

Ruff checks that a docstring says what is returned and raised. It accepts one that names no argument
at all, so that is checked here.
"""

import doctest
import importlib
import inspect
import re
from functools import cached_property
from pathlib import Path

import pytest

PACKAGES = ["", ".sim", ".rms", ".diagnosis", ".characterization", ".gym"]
REFERENCE = Path(__file__).parents[1] / "docs" / "reference" / "api"
NAMES = [
    name
    for page in sorted(REFERENCE.glob("*.md"))
    for name in re.findall(r"^::: (\S+)", page.read_text(encoding="utf-8"), re.M)
]
# These are the functions and classes with which a user starts.
MAIN_NAMES = """
    qosdx.load_scenario qosdx.check qosdx.run qosdx.Simulation qosdx.generate qosdx.compare
    qosdx.sweep qosdx.benchmark qosdx.save_run qosdx.plot_timeline qosdx.diagnosis.train
    qosdx.diagnosis.evaluate qosdx.diagnosis.Locator qosdx.rms.Manager qosdx.rms.Planner
    qosdx.sim.Fault qosdx.characterization.characterize qosdx.gym.ClusterEnv
""".split()  # noqa: SIM905


def named(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def with_members(path):
    """Return a public object by its path, and for a class its own public methods as well."""
    public = named(path)
    found = {path: public} if callable(public) else {}
    if isinstance(public, type):
        for name, member in vars(public).items():
            is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
            if is_code and not name.startswith("_"):
                found[f"{path}.{name}"] = member
    return found


def parameters(member):
    if not callable(member) or (isinstance(member, type) and issubclass(member, Exception)):
        return []
    is_protocol = getattr(member, "_is_protocol", False)
    names = [] if is_protocol else inspect.signature(member).parameters
    return [name for name in names if name != "self" and not name.startswith("_")]


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_has_every_public_name(package):
    module = importlib.import_module(f"qosdx{package}")
    assert {f"qosdx{package}.{name}" for name in module.__all__} - set(NAMES) == set()


def test_every_argument_of_the_public_interface_is_described():
    undescribed = []
    for name in NAMES:
        for path, member in with_members(name).items():
            if path.startswith("qosdx.rms.Repository"):
                continue  # Users get a repository ready made, and only a few methods are public.
            described = re.findall(r"^ +\**(\w+): ", inspect.getdoc(member) or "", re.M)
            undescribed += [(path, each) for each in parameters(member) if each not in described]
    assert undescribed == []


def test_the_main_functions_and_classes_have_examples():
    assert [name for name in MAIN_NAMES if ">>> " not in named(name).__doc__] == []


EXAMPLES = {
    path: member.__doc__
    for name in NAMES
    for path, member in with_members(name).items()
    if ">>> " in (member.__doc__ or "")
}


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES)
def test_an_example_prints_what_it_shows(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(EXAMPLES[path], {"__name__": "x"}, path, path, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0

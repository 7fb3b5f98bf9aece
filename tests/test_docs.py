"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import importlib
import json
import re
import runpy
import shlex
import shutil
import tomllib
from functools import cached_property
from pathlib import Path
from types import FunctionType

import jsonschema
import pytest

from qosdx import load_scenario, run
from qosdx.scenarios.files.scenario import bundled_names, bundled_text
from qosdx.scenarios.files.schema import json_schema
from qosdx.scenarios.files.task_tables.columns import meaning_of
from qosdx.sim.faults import FAULTS
from qosdx.system.causes import COUNTERMEASURES_IF_HEALTHY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def having(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Empty but for the copy of the example plug-in that the manual has the reader make."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "plugin.py", "mine.py")


@having("python")
def test_the_python_examples_run(page, readers_folder):
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@having("sh")
def test_the_commands_run(page, qosdx, readers_folder):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        many = arguments[0] in ("generate", "compare", "sweep") and "--jobs" not in arguments
        outcome = qosdx(*arguments, *["--jobs", "1"] * many)
        assert (program, outcome.code) == ("qosdx", 0), f"{line}\n{outcome.err}"


@having("toml")
def test_the_scenarios_run(page):
    for text in blocks(page, "toml"):
        assert run(load_scenario(tomllib.loads(text))).totals["released"] > 0


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_list_of_keys_is_current():
    text = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]()["scenario-keys.md"]
    assert (ROOT / "docs" / "scenario-keys.md").read_text(encoding="utf-8") == text


def test_the_stored_schema_accepts_every_bundled_scenario_and_no_wrong_key():
    stored = json.loads((ROOT / "docs" / "scenario.schema.json").read_text(encoding="utf-8"))
    for name, table in json_schema()["$defs"].items():
        assert stored["$defs"][name]["properties"].keys() == table["properties"].keys()
    validator = jsonschema.Draft202012Validator(stored)
    for name in bundled_names():
        validator.validate(tomllib.loads(bundled_text(name)))
    assert not validator.is_valid(tomllib.loads(bundled_text("radar").replace("weight", "wieght")))


def test_the_table_of_countermeasures_is_the_codes():
    text = (ROOT / "docs" / "manager.md").read_text(encoding="utf-8")
    declared = {cause: fault.countermeasures for cause, fault in FAULTS.items()}
    for cause, kinds in (declared | {"healthy": COUNTERMEASURES_IF_HEALTHY}).items():
        assert f"| `{cause}` | {', '.join(f'`{kind}`' for kind in kinds)} |" in text


def test_the_table_of_tasks_converts_and_has_the_columns_that_its_page_lists(qosdx, readers_folder):
    page = ROOT / "docs" / "task-tables.md"
    table, commands = blocks(page, "text")
    Path("tasks.csv").write_text(table, encoding="utf-8")
    assert [qosdx(*line.split()[1:]).code for line in commands.splitlines()] == [0, 0]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", page.read_text(encoding="utf-8"), re.M)
    assert len(rows) == 11
    for meaning, others in rows:
        assert {meaning_of(name) for name in [meaning, *others.split(",")]} == {meaning}


@pytest.mark.parametrize("package", ["", ".sim", ".rms", ".diagnosis", ".characterization"])
def test_the_manual_names_all_that_is_public(package):
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    module = importlib.import_module(f"qosdx{package}")
    assert [
        n for n in module.__all__ if not (getattr(module, n) and re.search(rf"\b{n}\b", manual))
    ] == []


@pytest.mark.parametrize("package", ["", ".sim", ".rms"])
def test_help_has_something_to_say_on_all_that_is_public(package):
    module = importlib.import_module(f"qosdx{package}")
    silent = []
    for name in module.__all__:
        public = getattr(module, name)
        members = {name: public} if callable(public) else {}
        if isinstance(public, type):
            kinds = FunctionType | property | cached_property
            own = vars(public).items()
            members |= {f"{name}.{n}": m for n, m in own if n[0] != "_" and isinstance(m, kinds)}
        for path, member in members.items():
            if not member.__doc__ or member.__doc__.startswith(f"{name}("):  # a generated one
                silent.append(path)
    assert silent == []

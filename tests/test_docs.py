"""The manual's examples run, its links lead somewhere, and its generated pages are current.

A page's blocks of `python`, `sh` and `toml` are run. A block with the title of a file is saved
under that name first, and a block with the title "Output" must be printed by the commands above it.
"""

import json
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest

from qosdx import load_scenario, run
from qosdx.scenarios.files.scenario import bundled_names, bundled_text
from qosdx.scenarios.files.schema import json_schema
from qosdx.scenarios.files.task_tables.columns import meaning_of
from qosdx.sim.faults import FAULTS
from qosdx.system.causes import COUNTERMEASURES_IF_HEALTHY

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]


class Block(NamedTuple):
    language: str
    title: str
    text: str


def all_blocks(page):
    pattern = r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```'
    found = re.findall(pattern, page.read_text(encoding="utf-8"), re.M | re.S)
    return [Block(*each) for each in found]


def blocks(page, language):
    return [each.text for each in all_blocks(page) if each[:2] == (language, "")]


def for_each(pages):
    names = [page.relative_to(ROOT).as_posix() for page in pages]
    return pytest.mark.parametrize("page", pages, ids=names)


def having(language):
    return for_each([page for page in PAGES if blocks(page, language)])


def words(text):
    return " ".join(text.replace("\u2500", " ").split())


@pytest.fixture
def readers_folder(page, tmp_path, monkeypatch, undrawn):
    """The current folder, which is empty unless the page has its reader copy the plug-in."""
    monkeypatch.chdir(tmp_path)
    if page.name == "extending.md":
        shutil.copy(ROOT / "examples" / "plugin.py", "my_parts.py")
    # Other tests have modules that are named `mine` too.
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("mine", None)
    yield
    sys.modules.pop("mine", None)


@pytest.mark.slow
@having("python")
def test_the_python_examples_run(page, readers_folder):
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@pytest.mark.slow
@having("sh")
def test_the_commands_run_and_print_what_the_page_shows(page, qosdx, readers_folder):
    def printed_by(line):
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] in ("generate", "compare", "sweep", "benchmark"):
            arguments += ["--jobs", "1"]  # Starting other processes would take longer.
        outcome = qosdx(*arguments)
        assert (program, outcome.code) == ("qosdx", 0), f"{line}\n{outcome.err}"
        return outcome.out

    for block in all_blocks(page):
        if block.language == "sh":
            printed = words("".join(map(printed_by, block.text.splitlines())))
        elif block.title == "Output":
            for part in block.text.split("..."):
                assert words(part) in printed
        elif block.title:
            Path(block.title).write_text(block.text, encoding="utf-8")


@having("toml")
def test_the_scenarios_run(page):
    for text in blocks(page, "toml"):
        assert run(load_scenario(tomllib.loads(text))).totals["released"] > 0


@for_each(PAGES)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.parent.name != "api":  # MkDocs makes and checks those anchors.
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", ["reference/scenario-keys.md", "reference/commands.md"])
def test_a_generated_page_is_current(name):
    text = runpy.run_path(str(DOCS / "make_reference.py"))["pages"]()[name]
    assert (DOCS / name).read_text(encoding="utf-8") == text


def test_the_stored_schema_accepts_every_bundled_scenario_and_no_wrong_key():
    stored = json.loads((DOCS / "scenario.schema.json").read_text(encoding="utf-8"))
    for name, table in json_schema()["$defs"].items():
        assert stored["$defs"][name]["properties"].keys() == table["properties"].keys()
    validator = jsonschema.Draft202012Validator(stored)
    for name in bundled_names():
        validator.validate(tomllib.loads(bundled_text(name)))
    assert not validator.is_valid(tomllib.loads(bundled_text("radar").replace("weight", "wieght")))


def test_the_table_of_countermeasures_is_the_codes():
    text = (DOCS / "reference" / "manager.md").read_text(encoding="utf-8")
    declared = {cause: fault.countermeasures for cause, fault in FAULTS.items()}
    for cause, kinds in (declared | {"healthy": COUNTERMEASURES_IF_HEALTHY}).items():
        assert f"| `{cause}` | {', '.join(f'`{kind}`' for kind in kinds)} |" in text


def test_a_table_of_tasks_has_the_columns_that_the_manual_lists():
    text = (DOCS / "reference" / "conversions.md").read_text(encoding="utf-8")
    columns = text.partition("## SimSo files")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", columns, re.M)
    assert len(rows) == 11
    for meaning, others in rows:
        assert {meaning_of(name) for name in [meaning, *others.split(",")]} == {meaning}


def test_the_manual_lists_every_bundled_scenario():
    text = (DOCS / "examples" / "scenarios.md").read_text(encoding="utf-8")
    others = [name for name in bundled_names() if not name.startswith("fault-")]
    assert [name for name in others if f"`{name}`" not in text] == []

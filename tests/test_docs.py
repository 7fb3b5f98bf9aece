"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import importlib
import json
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import jsonschema
import pytest

from qosdx import load_scenario, run
from qosdx.rms.actions import COUNTERMEASURES
from qosdx.scenarios.files.scenario import bundled_names, bundled_text
from qosdx.scenarios.files.schema import json_schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def having(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@having("python")
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@having("sh")
def test_the_commands_run(page, qosdx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        many = arguments[0] in ("generate", "compare", "sweep")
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
    for cause, kinds in COUNTERMEASURES.items():
        assert f"| `{cause}` | {', '.join(f'`{kind}`' for kind in kinds)} |" in text


@pytest.mark.parametrize("package", ["", ".sim", ".rms", ".diagnosis", ".characterization"])
def test_the_manual_names_all_that_is_public(package):
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    module = importlib.import_module(f"qosdx{package}")
    assert [
        n for n in module.__all__ if not (getattr(module, n) and re.search(rf"\b{n}\b", manual))
    ] == []

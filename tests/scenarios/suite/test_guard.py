"""Suite 1 is published, so no change to qosdx may alter its results.

If one of these tests fails, do not update its figures. CONTRIBUTING.md says what to do instead.
"""

import hashlib
import json

import numpy as np
import pytest
from builders import FIXTURES

import qosdx
from examples.locator import WorkOrSpin
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.suite.plan import SUITES
from qosdx.scenarios.suite.shipped import load_shipped, reproduced

pytestmark = pytest.mark.slow
PLAN = SUITES[1]
STORED = FIXTURES / "suite-1-miniature.json"
# Between them, these take every path from an episode to a score and to a run.
MINIATURE = {
    "confusable-stateful-lasting": {"knn": "knn", "forest": "forest", "mine": WorkOrSpin()},
    "air-defence": {"tree": "tree", "series-knn": "series-knn"},
}


def definition():
    """The plan, and a hash of the keys that each scenario states. Defaults show in the runs."""
    texts = (each.with_settings({"description": None}).to_toml() for each in PLAN.load())
    hashes = [hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts]
    fixed = PLAN.episodes, PLAN.seeds, PLAN.first_seed, PLAN.delay, PLAN.history
    return [*fixed, *PLAN.scenarios, *hashes]


def miniature(name):
    scenario, methods = qosdx.load_scenario(name, {"duration": "300s"}), MINIATURE[name]
    delays = dict.fromkeys([*methods, "heuristic"], PLAN.delay)
    found = qosdx.benchmark(scenario, methods, episodes=6, seeds=1, delays=delays)
    figures = ["macro_f1", "calibration_error", "located_top1", "located_top3", "cause_right"]
    table = found.whole_table[[*figures, "utility_lost_pct", "actions"]].fillna(-1)
    return table.T.to_dict("list")


def test_the_suite_fixes_what_it_did():
    assert definition() == json.loads(STORED.read_text())["definition"]


def test_the_shipped_runs_are_repeated_in_every_scenario(compiled):
    assert reproduced(load_shipped(1), PLAN.load(), PLAN.first_seed, Workers())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MINIATURE)
def test_training_scores_and_diagnosed_runs_are_unchanged(compiled, name):
    found, stored = miniature(name), json.loads(STORED.read_text())[name]
    assert found.keys() == stored.keys()
    for row in stored:
        assert np.allclose(found[row], stored[row], rtol=1e-6), row

"""Parts that a program passes directly."""

import random
from dataclasses import dataclass
from functools import partial

import labelled
import numpy as np
import pandas as pd
import pytest
from builders import Idle

from qosdx import InputError, check, compare, generate, load_scenario, run, sweep
from qosdx.rms import Action, Plan
from qosdx.scenarios.files.own import Own
from qosdx.sim import Effect, Fault

pytestmark = pytest.mark.slow
SHORT = load_scenario("first-look", {"duration": "30s"})


class Restarts(Idle):
    """At its first few alarms."""

    def __init__(self, times=1):
        self.left = times

    def plan(self, repository, alarm, first):
        if self.left and 2 not in repository.busy:
            self.left -= 1
            return Plan((Action("restart", 2),))
        return Plan()


class Wary:
    def margins(self, repository, settings):
        return np.full((2, len(repository.nodes)), 0.4)


class Tiring:
    jobs = 0

    def __call__(self, task, level, release_ns):
        self.jobs += 1
        return level.deadline_ns if self.jobs < 2000 else -level.deadline_ns


class Brownout(Fault):
    cause, strikes = "brownout", "node"

    def effects(self, cluster, target, size, age_ns):
        return {cluster.node_named[target]: Effect(speed=0.5)}


def test_managers_are_classes_instances_or_labelled_and_each_run_has_its_own():
    twice = Restarts(2)
    runs = compare(SHORT, [Restarts, twice, "none"], seeds=2, detector=Wary).runs
    assert runs["manager"].tolist() == ["Restarts", "Restarts 2", "none"] * 2
    assert (runs["actions"].tolist(), twice.left) == ([1, 2, 0] * 2, 2)
    named = compare(SHORT, {"thrice": partial(Restarts, 3)}, seeds=1, detector=Wary).runs
    assert named[["manager", "actions"]].to_numpy().tolist() == [["thrice", 3]]
    assert run(SHORT, manager=Restarts).manager == "Restarts"


def test_parts_from_a_module_that_workers_cannot_import_give_the_serial_result(shared_dask):
    built = SHORT.with_settings({"faults.every": "10s", "faults.causes": ["surge"]})
    parts = {"detector": Wary, "scheduler": Tiring(), "faults": [Brownout()]}
    serial = compare(built, [Restarts(2)], seeds=3, **parts).runs
    for left_out in parts:
        others = {kind: part for kind, part in parts.items() if kind != left_out}
        assert not compare(built, [Restarts(2)], seeds=3, **others).runs.equals(serial)
    for where in {"jobs": 2}, {"cluster": shared_dask.address}:
        found = compare(built, [Restarts(2)], seeds=3, **parts, **where).runs
        pd.testing.assert_frame_equal(found, serial)


def test_generate_and_check_take_parts_too():
    built = SHORT.with_settings({"faults.causes": ["surge"]})
    assert "brownout" in set(generate(built, 2, faults=[Brownout()])["cause"])
    nodes, _ = check(SHORT, scheduler={"left": Tiring()})
    assert nodes["verdict"].tolist() == ["not proven", "schedulable"]


def test_named_tables_can_be_varied_and_a_sweep_notices_other_parts(tmp_path):
    short = {"duration": "9s", "faults.script": []}
    built = load_scenario("first-look", short, plugins=[{"DETECTORS": {"w": Wary}}])

    def swept(manager, **parts):
        vary = {"manager.detector": ["threshold", "w"]}
        return sweep(built, vary, tmp_path, [manager], seeds=1, **parts)

    assert swept(Restarts(1)).runs["actions"].tolist() == [0, 1]
    assert swept(Restarts(1)).resumed == 2
    with pytest.raises(InputError, match="another manager Restarts"):
        swept(Restarts(2))
    with pytest.raises(InputError, match="another scheduler"):
        swept(Restarts(1), scheduler=Tiring())


def test_the_hash_follows_code_and_state_even_without_a_source_file():
    def sha256(limit="0.7", factor="2", state=1):
        cell = {"__name__": "__main__"}
        exec(
            f"LIMIT = {limit}\n"
            "class Mine:\n"
            "    def __init__(self, state): self.state = state\n"
            f"    def plan(self, x): return [{factor} * each > LIMIT for each in x]\n",
            cell,
        )
        return Own(cell["Mine"](state)).sha256

    assert sha256() == sha256()
    assert len({sha256(), sha256(limit="0.8"), sha256(factor="3"), sha256(state=2)}) == 4


def test_a_failed_run_names_the_users_line(tmp_path):
    class Broken(Idle):
        def plan(self, repository, alarm, first):
            return 1 / 0

    failures = sweep(
        SHORT, {"warmup": ["0s"]}, tmp_path, ["none", Broken], seeds=2, jobs=2
    ).failures
    line = Broken.plan.__code__.co_firstlineno + 1
    assert set(failures["error"]) == {
        f"ZeroDivisionError: division by zero ({__file__}, line {line}, in plan)"
    }


@dataclass(slots=True)
class Slotted:
    value: object


@pytest.mark.parametrize(
    "holding",
    [Slotted, random.Random, np.random.default_rng, lambda n: pd.DataFrame({"a": [n], "b": "x"})],
)
def test_the_hash_follows_state_wherever_it_is_kept(holding):
    first, again, other = (Own(Restarts(holding(n))).sha256 for n in (1, 1, 2))
    assert (first == again, first == other) == (True, False)


def test_a_setting_in_the_users_helper_module_is_hashed_and_reaches_workers(monkeypatch):
    class Configured(Restarts):
        def __init__(self):
            self.left = labelled.TIMES

    hashes = set()
    for times in 1, 2:
        monkeypatch.setattr(labelled, "TIMES", times, raising=False)
        hashes.add(Own(Configured).sha256)
    runs = compare(SHORT, [Configured], seeds=2, detector=Wary, jobs=2).runs
    assert (len(hashes), runs["actions"].tolist()) == (2, [2, 2])


def test_faults_that_would_be_lost_or_never_drawn_are_not_taken_in_silence():
    with pytest.raises(InputError, match="Two faults have the cause 'brownout'"):
        generate(SHORT, 1, faults=[Brownout(), Brownout()])
    with pytest.warns(UserWarning, match="Set faults.every"):
        run(SHORT, faults={"mild": Brownout(), "severe": Brownout()})

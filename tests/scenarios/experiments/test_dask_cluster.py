"""Dask gives the serial result, or says at once why it cannot."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import qosdx as package
from qosdx import InputError, compare, load_scenario, sweep
from qosdx.core.errors import Notice

pytestmark = pytest.mark.slow


def swept(folder, **options):
    grid = {"monitors.noise": [0.0, 0.1]}
    short = load_scenario("first-look", {"duration": "20s"})  # Its fault strikes at 15 s.
    return sweep(short, grid, folder, ["none", "blind"], seeds=5, **options)


def test_dask_gives_the_serial_result_though_a_worker_is_killed(shared_dask, tmp_path):
    def kill_one(done, total):
        if done == 4:
            victim.kill()

    [victim] = shared_dask.add_workers()
    found = swept(tmp_path / "out", cluster=shared_dask.address, progress=kill_one)
    assert victim.wait(timeout=60) != 0
    pd.testing.assert_frame_equal(found.runs, swept(tmp_path / "serial").runs)

    (trace := tmp_path / "load.csv").write_text("time_s,x\n0,1\n60,3\n")
    traced = load_scenario("first-look", {"workload.trace": trace})
    trace.unlink()  # so no worker can be reading it
    remote = compare(traced, ["none"], seeds=2, cluster=shared_dask.address).runs
    pd.testing.assert_frame_equal(remote, compare(traced, ["none"], seeds=2).runs)


def test_a_cluster_without_workers_or_with_unfit_ones_is_refused(dask, tmp_path, monkeypatch):
    monkeypatch.setenv("QOSDX_WORKER_WAIT_S", "1")
    with pytest.warns(Notice, match="Waiting"), pytest.raises(InputError, match="no workers for"):
        swept(tmp_path / "out", cluster=dask.address)

    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "qosdx.py").write_text("raise ImportError('not here')")
    dask.add_workers(path=tmp_path / "broken")
    with pytest.raises(InputError, match=r"worker at tcp.* cannot import qosdx .*not here"):
        swept(tmp_path / "out", cluster=dask.address)


def test_a_worker_whose_source_differs_is_refused_though_its_version_number_is_ours(dask, tmp_path):
    shutil.copytree(Path(package.__file__).parent, tmp_path / "other" / "qosdx")
    with (tmp_path / "other" / "qosdx" / "sim" / "spec.py").open("a") as file:
        file.write("CHANGED = True\n")
    dask.add_workers(path=tmp_path / "other")
    with pytest.raises(InputError, match=r"has qosdx .*, and not qosdx"):
        swept(tmp_path / "out", cluster=dask.address)


@pytest.mark.filterwarnings("ignore:Waiting")
@pytest.mark.parametrize(
    ("victim", "words"), [("scheduler", "stopped answering"), ("worker", "no workers for")]
)
def test_a_cluster_that_breaks_down_ends_the_sweep_and_keeps_its_runs(
    dask, tmp_path, monkeypatch, victim, words
):
    def kill(done, total):
        if done == 2:
            (worker if victim == "worker" else dask.scheduler).kill()

    monkeypatch.setenv("QOSDX_WORKER_WAIT_S", "1")
    [worker] = dask.add_workers()
    with pytest.raises(OSError, match=words):
        swept(tmp_path, cluster=dask.address, progress=kill)
    assert swept(tmp_path).resumed >= 2

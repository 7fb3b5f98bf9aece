import errno
import gzip
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from builders import failing

from qosdx.core.errors import InputError, suggest
from qosdx.core.files import (
    atomic_path,
    check_output_file,
    escape_cell,
    locked,
    output_folder,
    unescape_cell,
    write_csv,
    write_text,
)


def names_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".qosdx-files")
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def publish(folder, *names, force=False):
    with output_folder(folder, force=force) as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text("result")


def test_an_existing_file_is_replaced_only_with_force(write):
    path = write("old")
    with pytest.raises(InputError, match="--force"):
        check_output_file(path)
    check_output_file(path, force=True)
    assert path.read_text() == "old"


def test_an_impossible_output_is_refused_before_the_work(write, tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_output_file(tmp_path, force=True)
    with pytest.raises(InputError, match="not a folder"):
        check_output_file(write("") / "model.json")
    with pytest.raises(InputError, match="not a folder"):
        output_folder(write("")).__enter__()


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert names_in(tmp_path) == [path.name]


def test_text_is_written_as_utf8_with_newlines(tmp_path):
    write_text(tmp_path / "a.txt", "Größe\n")
    assert (tmp_path / "a.txt").read_bytes() == b"Gr\xc3\xb6\xc3\x9fe\n"


def test_results_appear_only_when_the_work_is_done(tmp_path):
    with output_folder(tmp_path / "out") as staging:
        (staging / "report.html").write_text("result")
        assert not (tmp_path / "out" / "report.html").exists()
    assert names_in(tmp_path / "out") == ["report.html"]


def test_failed_work_leaves_no_folder(tmp_path):
    with pytest.raises(RuntimeError), output_folder(tmp_path / "out") as staging:
        (staging / "report.html").write_text("half")
        raise RuntimeError
    assert list(tmp_path.iterdir()) == []


def test_force_replaces_the_earlier_result_and_spares_the_users_files(tmp_path):
    publish(tmp_path, "report.html", "figures/old.svg")
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds files"):
        publish(tmp_path, "report.html")
    publish(tmp_path, "report.html", "figures/new.svg", force=True)
    assert names_in(tmp_path) == ["figures/new.svg", "mine.txt", "report.html"]


def test_an_edited_listing_cannot_delete_outside_the_folder(write, tmp_path):
    outside = write("keep")
    write("../input.csv", "out/.qosdx-files")
    publish(tmp_path / "out", "report.html", force=True)
    assert outside.read_text() == "keep"


def test_the_leftovers_of_a_killed_run_do_not_block_the_next(write, tmp_path):
    write("half", ".partial-abc/report.html")
    publish(tmp_path, "report.html")
    assert (tmp_path / "report.html").read_text() == "result"


def start_endless_run(folder):
    command = "-m", "qosdx", "run", "first-look", "--set", "duration=100h", "--out", folder
    process = subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL)
    while process.poll() is None and not any(path.is_dir() for path in folder.glob(".partial-*")):
        time.sleep(0.05)
    return process


@pytest.mark.slow
def test_the_next_command_removes_what_a_killed_one_left_but_not_while_that_runs(tmp_path):
    process = start_endless_run(tmp_path)
    left = set(tmp_path.iterdir())
    write_text(tmp_path / "a.txt", "")
    while_running = set(tmp_path.iterdir())
    process.kill()
    process.wait()
    assert left and while_running == left | {tmp_path / "a.txt"}
    write_text(tmp_path / "a.txt", "")
    assert list(tmp_path.iterdir()) == [tmp_path / "a.txt"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_command_that_is_asked_to_end_leaves_nothing(tmp_path):
    process = start_endless_run(tmp_path / "out")
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_leftovers_of_another_machine_are_removed_only_when_they_are_old(write, tmp_path):
    for name in ".partial-aaaaaaaa", ".partial-bbbbbbbb", ".partial-results":
        write("half", f"{name}/report.html")
        write("", f"{name}.0.lock")
    for name in ".partial-aaaaaaaa", ".partial-results":
        os.utime(tmp_path / name, (0, time.time() - 8 * 86_400))
    write_text(tmp_path / "a.txt", "")
    stems = {path.name.removesuffix(".0.lock") for path in tmp_path.iterdir()}
    assert stems == {".partial-bbbbbbbb", ".partial-results", "a.txt"}


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_sweep_says_that_it_cannot_lock_and_still_writes(tmp_path, monkeypatch, code):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", failing(code))
    with pytest.warns(match=rf"cannot be locked \({os.strerror(code)}\)"), locked(tmp_path):
        publish(tmp_path, "report.html")
    assert set(names_in(tmp_path)) - {".qosdx-lock"} == {"report.html"}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "\tb", "'=1", "''-2"])
def test_formulas_are_escaped_reversibly(text):
    assert escape_cell(text) == "'" + text
    assert unescape_cell(escape_cell(text)) == text


@pytest.mark.parametrize("text", ["", "a=b", "'quoted'", "Größe"])
def test_other_text_is_left_alone(text):
    assert escape_cell(text) == unescape_cell(text) == text


def test_csv_escapes_text_and_headers_but_not_negative_numbers(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1"], "kind": pd.Categorical(["@a"]), "x": [-1.5]})
    write_csv(tmp_path / "t.csv", table)
    assert (tmp_path / "t.csv").read_bytes() == b"'=name,kind,x\n'=1+1,'@a,-1.5\n"
    assert table["=name"][0] == "=1+1"


def test_a_gzipped_table_is_the_same_bytes_every_time(tmp_path):
    first, second = tmp_path / "a.csv.gz", tmp_path / "b.csv.gz"
    for path in (first, second):
        write_csv(path, pd.DataFrame({"x": [1]}))
    assert first.read_bytes() == second.read_bytes()
    assert gzip.decompress(first.read_bytes()) == b"x\n1\n"


def test_a_misspelt_name_gets_the_nearest_choice():
    assert suggest("EDF", ["rm", "edf"]) == "Did you mean 'edf'? Valid choices: rm, edf."
    assert suggest("zzz", ["rm"]) == "Valid choices: rm."

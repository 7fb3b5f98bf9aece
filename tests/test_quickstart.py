import os
from pathlib import Path

import pytest

import quickstart


def test_a_hard_link_is_stale_once_git_has_replaced_its_source(tmp_path):
    installed = tmp_path / "build" / "__editable__.qosdx-1" / "qosdx"
    installed.mkdir(parents=True)
    assert not quickstart.links_hold(tmp_path / "build")
    (source := tmp_path / "cli.py").write_text("old")
    os.link(source, installed / "cli.py")
    assert quickstart.links_hold(tmp_path / "build")
    source.unlink()
    source.write_text("new")
    assert not quickstart.links_hold(tmp_path / "build")


@pytest.mark.parametrize(
    ("extra", "program", "further"),
    [("docs", ("mkdocs", "serve"), "--open"), ("test", ("pytest", "-q"), "--quick")],
)
def test_a_tool_is_installed_and_then_run_from_the_root_with_the_further_arguments(
    monkeypatch, tmp_path, extra, program, further
):
    def call(*command):
        assert (installed, Path.cwd()) == ([extra], quickstart.ROOT)
        assert command[:4] == (quickstart.PYTHON, "-m", *program)
        assert command[-1] == further
        return 3

    installed = []
    monkeypatch.setattr(quickstart, "install", installed.append)
    monkeypatch.setattr(quickstart, "call", call)
    monkeypatch.setattr("sys.argv", ["quickstart.py", extra, further])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # The script would otherwise set it for good.
    monkeypatch.chdir(tmp_path)
    assert quickstart.main() == 3

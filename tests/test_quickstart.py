import os
import runpy
from pathlib import Path

links_hold = runpy.run_path(str(Path(__file__).parents[1] / "quickstart.py"))["links_hold"]


def test_a_hard_link_is_stale_once_git_has_replaced_its_source(tmp_path):
    installed = tmp_path / "build" / "__editable__.qosdx-1" / "qosdx"
    installed.mkdir(parents=True)
    assert not links_hold(tmp_path / "build")
    (source := tmp_path / "cli.py").write_text("old")
    os.link(source, installed / "cli.py")
    assert links_hold(tmp_path / "build")
    source.unlink()
    source.write_text("new")
    assert not links_hold(tmp_path / "build")

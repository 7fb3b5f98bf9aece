"""Executes each notebook in examples/, in an empty folder."""

import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

paths = sorted((Path(__file__).parents[1] / "examples").glob("*.ipynb"))
if not paths:
    raise SystemExit("There are no notebooks in examples/.")
for path in paths:
    with tempfile.TemporaryDirectory() as folder:
        notebook = nbformat.read(path, as_version=4)
        NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
    print(f"{path.name} ran")

"""Run notebooks and store their outputs, so that a rerun changes nothing but results.

Usage: python tools/refresh.py [NOTEBOOK ...]    (all of them by default)
"""

import os
import sys
import time
from base64 import b64decode
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from crowdlab import datasets

CHAPTERS = Path(__file__).parents[1] / "chapters"
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def fold(cell):
    """Fold in JupyterLab what the page removes or folds."""
    tags = cell.metadata.get("tags", [])
    if "solution" in tags:
        cell.metadata["tags"] = ["solution", "hide-cell"]
        cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
        cell.metadata["collapsed"] = True
        # JupyterLab shows the first line of a folded cell, so it must give nothing away.
        cell.source = "# Solution\n" + cell.source.removeprefix("# Solution\n")
    elif "remove-input" in tags:
        cell.metadata["jupyter"] = {"source_hidden": True}


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    downloads = notebook.metadata.get("downloads", [])
    if not all(map(datasets.available, downloads)):
        return "kept as it was: run `make data` first"
    started = time.perf_counter()
    NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=600,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    if downloads:  # the book build shows the stored outputs
        notebook.metadata |= {"downloads": downloads, "mystnb": {"execution_mode": "off"}}
    for cell in notebook.cells:
        fold(cell)
    nbformat.write(notebook, path)
    if path.stem == "welcome":  # the README shows its figure
        shown = [out.get("data", {}) for c in notebook.cells for out in c.get("outputs", [])]
        (picture,) = [data["image/png"] for data in shown if "image/png" in data]
        (CHAPTERS.parent / "site" / "crowd.png").write_bytes(b64decode(picture))
    return f"{time.perf_counter() - started:.0f} s"


if __name__ == "__main__":
    os.environ["CROWDLAB_QUIET"] = "1"
    # The scorecard reads the chapters' outputs, so the numbered notebooks go first.
    everything = sorted(CHAPTERS.glob("**/[!.]*.ipynb"), key=lambda path: path.name)
    everything = [path for path in everything if ".ipynb_checkpoints" not in path.parts]
    for path in [Path(name) for name in sys.argv[1:]] or everything:
        print(f"{path.name}: {refresh(path)}", flush=True)

"""What all tests share: quiet kernels, and skips for data that may be absent."""

import json
import os
from pathlib import Path

import pytest

os.environ["CROWDLAB_QUIET"] = "1"


def folder_or_skip(variable, contents):
    if not os.environ.get(variable):
        pytest.skip(f"needs {contents}: set {variable} to their folder")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def row_level_data():
    return folder_or_skip("CROWDLAB_DATA", "all the row-level files, CrowdSpring's included")


@pytest.fixture(scope="session")
def reference_dir():
    return folder_or_skip("CROWDLAB_REFERENCE", "the peers' input files")


def pytest_collection_modifyitems(items):
    """Skip a download chapter unless its files are already here: tests never download."""
    from crowdlab import datasets

    for path in {item.path for item in items if item.path.suffix == ".ipynb"}:
        needed = json.loads(path.read_text(encoding="utf-8"))["metadata"].get("downloads", [])
        missing = [name for name in needed if not datasets.available(name)]
        if missing:
            skip = pytest.mark.skip(reason=f"needs {', '.join(missing)}: run `make data`")
            for item in items:
                if item.path == path:
                    item.add_marker(skip)

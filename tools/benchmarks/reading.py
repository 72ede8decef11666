"""Reading logs and campaign tables, and writing an export."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Job, Peer, benchmark
from crowdlab import read_campaigns, read_log, simulate

SCALE = {"small": 0.01, "paper": 1, "10x": 10}
FOLDER = tempfile.TemporaryDirectory()  # removed when the process ends


def random_log(rows):
    """Six years of tasks, with the MicroTrails paper's numbers of workers and campaigns."""
    rng = np.random.default_rng(8601)

    def draw(prefix, count):
        names = pd.array([f"{prefix}{n:010X}" for n in rng.integers(16**10, size=count)], "str")
        return names.take(rng.integers(count, size=rows))

    seconds = np.sort(rng.integers(1_241_136_000, 1_420_070_400, rows))
    columns = {"worker": draw("A", rows // 87), "time": seconds.astype("datetime64[s]")}
    return pd.DataFrame(columns | {"campaign": draw("C", rows // 42)})


def clean_csv(frame):
    path = Path(FOLDER.name, "clean.csv")
    table = pa.Table.from_pandas(frame, preserve_index=False)
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return path


def with_pandas(path, *times):
    frame = pd.read_csv(path)
    return frame.assign(**{name: pd.to_datetime(frame[name], utc=True) for name in times})


def same_values(ours, theirs):
    return ours.shape == theirs.shape and all((ours[c] == theirs[c]).all() for c in theirs)


@benchmark("read_log")
def clean_log(size):
    rows = round(3_400_000 * SCALE[size])
    path = clean_csv(random_log(rows))
    peer = Peer(
        "pandas.read_csv and to_datetime",
        same_values,
        lambda: with_pandas(path, "time"),
        speedup=1 if size == "paper" else None,
    )
    return Job(lambda: read_log(path), f"{rows:,} rows", peer)


@benchmark("read_log, MTurk's layout")
def mturk_log(size):
    rows = round(85_000 * SCALE[size])
    path = simulate.export(random_log(rows), Path(FOLDER.name, "batch.csv"))
    return Job(lambda: read_log(path), f"{rows:,} rows")


@benchmark("read_campaigns")
def campaign_table(size):
    count, rng = round(81_544 * SCALE[size]), np.random.default_rng(8602)
    log = random_log(count)
    words = np.array([f"word{n}" for n in range(5000)])
    table = pd.DataFrame({"campaign": [f"C{n}" for n in range(count)], "start": log.time})
    table["end"] = log.time + np.timedelta64(3, "D")
    table["employer"], table["payment"] = log.worker, rng.integers(5, 300, count) / 100
    table["title"] = [" ".join(row) for row in words[rng.integers(5000, size=(count, 6))]]
    path = clean_csv(table)
    peer = Peer(
        "pandas.read_csv and to_datetime",
        same_values,
        lambda: with_pandas(path, "start", "end"),
    )
    return Job(lambda: read_campaigns(path), f"{count:,} campaigns", peer)


@benchmark("simulate.export")
def export(size):
    log = random_log(round(85_000 * SCALE[size]))
    path = Path(FOLDER.name, "batch.csv")
    return Job(lambda: simulate.export(log, path), f"{len(log):,} rows")

"""Run the benchmarks, and keep the results in data/benchmarks.csv for the performance page.

Usage: python tools/bench.py [--sizes SIZE ...] [--only TEXT] [--dry] [AREA ...]
"""

import argparse
import multiprocessing
import os
import pkgutil
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cpuinfo
import pandas as pd
import psutil

from benchmarks.harness import SIZES, benchmarks_of, measure

TOOLS = Path(__file__).parent
RESULTS = TOOLS.parent / "data" / "benchmarks.csv"
AREAS = [module.name for module in pkgutil.iter_modules([str(TOOLS / "benchmarks")])]
COLUMNS = ["area", "job", "size", "input", "seconds", "megabytes", "max_seconds"]
COLUMNS += ["max_megabytes", "peer", "peer_seconds", "min_speedup", "machine"]


def cases(areas, sizes, only):
    for area in areas:
        for name, (_, offered) in benchmarks_of(area).items():
            chosen = [size for size in offered if size in (sizes or offered)]
            yield from ((area, name, size) for size in chosen if only in name)


def run_alone(case):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *case).result()


def this_machine():
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores, {cpuinfo.get_cpu_info()['brand_raw']}, {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def report(row):
    line = f"{row['job']} ({row['size']}): {row['seconds']:.3g} s, {row['megabytes']:.0f} MB"
    if "peer" in row:
        line += f", {row['peer_seconds'] / row['seconds']:.3g} times {row['peer']}"
    print(line, flush=True)


def keep(row):
    """Put the row in the place of the last one for the same job and size."""
    tables = [pd.read_csv(RESULTS)] if RESULTS.exists() else []
    table = pd.concat([*tables, pd.DataFrame([row], columns=COLUMNS)])
    latest = table.groupby(["job", "size"], sort=False).nth(-1).set_index(["job", "size"])
    order = pd.MultiIndex.from_frame(table[["job", "size"]]).unique()
    latest.loc[order].reset_index()[COLUMNS].to_csv(RESULTS, index=False, float_format="%.4g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", metavar="AREA")
    parser.add_argument("--sizes", nargs="+", help=f"such as {', '.join(SIZES)}")
    parser.add_argument("--only", default="", help="run the jobs whose name contains this")
    parser.add_argument("--dry", action="store_true", help="print the results, keep none")
    arguments = parser.parse_args()
    os.environ["CROWDLAB_QUIET"] = "1"
    machine = this_machine()
    for case in cases(arguments.areas or AREAS, arguments.sizes, arguments.only):
        row = run_alone(case) | {"machine": machine}
        report(row)
        if not arguments.dry:
            keep(row)

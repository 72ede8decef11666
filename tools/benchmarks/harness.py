"""Time a job, watch its memory, and run its peer on the same input.

A benchmark is a function from a size to a `Job`. What it does before it returns is
set-up, and is not timed. Each size of each benchmark runs in a process of its own.
"""

import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import psutil

SIZES = ("small", "paper", "10x")
REGISTERED = defaultdict(dict)  # by module and name


@dataclass(frozen=True)
class Peer:
    """Another tool on the same input: give `run`, or the `seconds` recorded for it."""

    name: str
    agrees: Callable[[Any, Any], bool]  # our result, and the peer's (None if recorded)
    run: Callable[[], Any] | None = None
    seconds: float | None = None
    speedup: float | None = None  # the target


@dataclass(frozen=True)
class Job:
    """One call to time, with its input in words, and its targets if it has any."""

    run: Callable[[], Any]
    input: str
    peer: Peer | None = None
    max_seconds: float | None = None
    max_megabytes: float | None = None


def benchmark(name, sizes=SIZES):
    """Mark a function as the benchmark `name`, to be run at `sizes`."""

    def register(function):
        REGISTERED[function.__module__][name] = function, sizes
        return function

    return register


def timed(run):
    """The result and the median wall time of up to five runs, stopping after two seconds."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 2:
        result = None  # let go of the last one first
        started = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - started)
    return result, statistics.median(seconds)


def with_peak_memory(run):
    """The result, and the most that the whole process held meanwhile, input included."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return run(), max(*samples, process.memory_info().rss) / 1e6
    finally:
        done.set()
        watcher.join()


def benchmarks_of(area):
    """The benchmarks of a module, by name, each with its sizes."""
    return REGISTERED[import_module(f"benchmarks.{area}").__name__]


def measure(area, name, size):
    """Run one benchmark at one size, and return its row of the results."""
    job = benchmarks_of(area)[name][0](size)
    (ours, seconds), megabytes = with_peak_memory(lambda: timed(job.run))
    row = {"area": area, "job": name, "size": size, "input": job.input}
    row |= {"seconds": seconds, "megabytes": megabytes}
    row |= {"max_seconds": job.max_seconds, "max_megabytes": job.max_megabytes}
    if peer := job.peer:
        theirs, peer_seconds = timed(peer.run) if peer.run else (None, peer.seconds)
        if not peer.agrees(ours, theirs):
            raise AssertionError(f"{row['job']} ({size}) disagrees with {peer.name}.")
        row |= {"peer": peer.name, "peer_seconds": peer_seconds, "min_speedup": peer.speedup}
    return row

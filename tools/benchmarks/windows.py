"""Captures, two-sample estimates, window pairs and Eq. 2."""

import numpy as np

from benchmarks.harness import Job, Peer, benchmark
from crowdlab import population, simulate

SCALE = {"small": 0.01, "paper": 1, "10x": 10}


def survey_log(size):
    """The paper's 859 days, with the pool and the posting rate both scaled."""
    scale = SCALE[size]
    interval = f"{round(900 / scale)}s"
    return simulate.survey(seed=8101, pool=round(60_000 * scale), interval=interval).log


def filter_and_intersect(log, pairs):
    """The direct way: two filters and a set intersection for each pair."""
    worker, time = log.worker.factorize()[0], log.time.dt.tz_localize(None).to_numpy()
    starts = [pairs[c].dt.tz_localize(None).to_numpy() for c in pairs.columns[:2]]

    def sample(start):
        return set(worker[(time >= start) & (time < start + np.timedelta64(30, "D"))].tolist())

    return [len(sample(first) & sample(second)) for first, second in zip(*starts, strict=True)]


@benchmark("window_pairs")
def window_pairs(size):
    log, count = survey_log(size), round(100_000 * SCALE[size])
    pairs = population.window_pairs(log, count)
    peer = Peer(
        "filtering and intersecting sets",
        agrees=lambda ours, theirs: ours.m.tolist() == theirs,
        run=lambda: filter_and_intersect(log, pairs),
        speedup=200 if size == "paper" else None,
    )
    return Job(
        lambda: population.window_pairs(log, count),
        f"{count:,} pairs, {len(log):,} rows",
        peer if size != "10x" else None,
        max_seconds=2 if size == "paper" else None,
    )


@benchmark("turnover")
def turnover(size):
    pairs = population.window_pairs(survey_log(size), round(100_000 * SCALE[size]))
    return Job(lambda: population.turnover(pairs), f"{len(pairs):,} pairs")


@benchmark("Captures.from_log, frequencies")
def captures(size):
    log = survey_log(size)
    return Job(lambda: population.Captures.from_log(log).frequencies(), f"{len(log):,} rows")


@benchmark("Captures.from_histories")
def histories(size):
    workers = population.Captures.from_log(survey_log(size)).to_frame()["workers"]
    return Job(
        lambda: population.Captures.from_histories(workers), f"{len(workers):,} histories"
    )


@benchmark("lincoln, chapman")
def two_samples(size):
    counts = [round(count * SCALE[size]) for count in (2900, 2750, 610)]
    return Job(
        lambda: (population.lincoln(*counts), population.chapman(*counts)),
        f"samples of {counts[0]:,} and {counts[1]:,}",
    )


@benchmark("bias_factor")
def bias_factor(size):
    propensities = np.random.default_rng(8102).beta(0.3, 20, round(180_000 * SCALE[size]))
    return Job(lambda: population.bias_factor(propensities), f"{len(propensities):,} workers")

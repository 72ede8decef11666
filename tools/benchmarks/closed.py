"""Closed-population estimators, each with its interval, and the corrected shares."""

from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.harness import Job, benchmark
from benchmarks.windows import survey_log
from crowdlab import datasets, population

SIMULATED = {"small": (2_000, 14), "10x": (10_000_000, 120)}  # workers and occasions


def frequencies(size):
    """The survey's own frequencies at the paper's size, and a crowd like it at the others."""
    if size == "paper":
        table = datasets.load("capture_frequencies")
        counts = table.groupby(table.times_seen.clip(upper=28))["all"].sum()
        return population.Frequencies(counts, 28)
    workers, occasions = SIMULATED[size]
    rng = np.random.default_rng(8201)
    mean = -4 if size == "small" else -11
    times = rng.binomial(occasions, expit(rng.normal(mean, 2.9, workers)))
    return population.Frequencies.from_times_seen(times[times > 0], occasions)


ESTIMATORS = {
    "chao": population.chao,
    "jackknife": population.jackknife,
    "binomial": population.binomial,
    "beta_binomial": population.beta_binomial,
    "logit_normal": population.logit_normal,
    "finite_mixture, 2 classes": population.finite_mixture,
    "finite_mixture, 7 classes": partial(population.finite_mixture, classes=7),
}

for name, estimator in ESTIMATORS.items():

    @benchmark(name)
    def fit(size, estimator=estimator):
        data, limit = frequencies(size), None if size == "10x" else 1
        return Job(lambda: estimator(data), data.title, max_seconds=limit)


@benchmark("ModelEstimate.profile, expected_at")
def profile(size):
    data = frequencies(size)
    model, sizes = population.logit_normal(data), data.observed * np.geomspace(1.5, 100, 20)
    return Job(
        lambda: (model.profile(sizes), model.expected_at(sizes)), f"{data.title}, 20 sizes"
    )


@benchmark("Frequencies.from_times_seen")
def from_times_seen(size):
    data = frequencies(size)
    times = np.repeat(data.times, data.counts)
    return Job(lambda: population.Frequencies.from_times_seen(times), data.title)


@benchmark("compare")
def compare(size):
    data = frequencies(size)
    estimates = [population.finite_mixture(data, classes) for classes in range(1, 5)]
    estimates *= {"small": 1, "paper": 2, "10x": 20}[size]
    return Job(lambda: population.compare(estimates), f"{len(estimates)} estimates")


@benchmark("corrected_shares")
def corrected_shares(size):
    log = survey_log(size)
    return Job(
        lambda: population.corrected_shares(log, "gender"),
        f"{len(log):,} rows, 1,000 replicates",
    )

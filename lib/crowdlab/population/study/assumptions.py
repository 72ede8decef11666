"""Tests for turnover and for unequal propensities, neither of which the other can fool."""

import math

import numpy as np

from crowdlab._result import rounded
from crowdlab.population.captures import Captures
from crowdlab.population.inference import Z
from crowdlab.population.pairs.decay import Turnover

CLOSED = 0.25  # a pool counts as closed if at most this share can have left


def leaving_check(captures: Captures, decay: Turnover | None, days: float) -> tuple[str, str]:
    """Finding and evidence. A "no" takes more than no sign: it takes a long half-life."""
    seen = captures.histories
    if (
        captures.occasions > 2
        and not (np.logical_or.accumulate(seen, 1)[:, :-2] & seen[:, 2:]).any()
    ):
        return "yes", "workers came back on the next occasion or never"
    if decay is None:
        return "cannot tell", "too few occasions with recaptures to measure it"
    if math.isfinite(decay.high):
        interval = f"95% interval {rounded(decay.low)} to {rounded(decay.high)}"
        return "yes", f"a half-life of {rounded(decay.half_life)} days ({interval})"
    gone = 1 - 0.5 ** (days / decay.low)
    return "no" if gone <= CLOSED else "cannot tell", f"at most {gone:.0%} left in the study"


def propensity_check(captures: Captures) -> tuple[str, str]:
    """Do workers who were seen before come back more than those seen for the first time?

    With equal propensities they do not, whoever arrives or leaves. Mantel and Haenszel's
    test pools the comparison over occasions. Gives the finding and the evidence.
    """
    seen = captures.histories
    so_far = seen.cumsum(axis=1)
    before, after = seen & (so_far > 1), seen & (so_far < so_far[:, -1:])
    n, old, back, both = (
        captures.counts @ cells * 1.0 for cells in (seen, before, after, before & after)
    )
    expected = old * back / n
    variance = (expected * (n - old) * (n - back) / (n * np.maximum(n - 1, 1))).sum()
    if variance < 1:
        return "cannot tell", "too few workers with a past and a future to compare"
    z, ratio = (both - expected).sum() / math.sqrt(variance), both.sum() / expected.sum()
    evidence = (
        f"workers seen before came back at {ratio:.2f} times the average rate (z = {z:z.1f})"
    )
    return "yes" if z > Z else "no sign", evidence

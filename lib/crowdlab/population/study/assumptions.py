"""Tests for turnover and for unequal propensities, neither of which the other can fool."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdlab._result import rounded
from crowdlab.population.captures import Captures
from crowdlab.population.closed.nonparametric import Z
from crowdlab.population.pairs.decay import Turnover, turnover

CLOSED = 0.25  # a pool counts as closed if at most this share can have left


def turnover_of(captures: Captures, dates: pd.DatetimeIndex) -> Turnover | None:
    """Eq. 2 on all pairs of occasions; None if they cannot show turnover.

    A few occasions are too few to leave any out, so the interval comes from how much
    each worker moves the estimate (a sandwich variance).
    """
    seen, caught = captures.histories.astype(float), captures.caught
    day = np.asarray((dates - dates[0]) / pd.Timedelta(days=1))
    gap = np.triu(day - day[:, None])
    i, j = np.nonzero(gap)
    overlap = np.triu(seen.T * captures.counts @ seen, 1)
    pairs = {"capture_start": dates[i], "recapture_start": dates[j], "diff_days": gap[i, j]}
    try:
        fit = turnover(
            pd.DataFrame(pairs | {"n1": caught[i], "n2": caught[j], "m": overlap[i, j]})
        )
    except ValueError:
        return None
    share = caught[:, None] * np.exp(-fit.rate * gap) * (gap > 0)
    share /= share.sum(axis=0).clip(1e-300)
    expected = share * overlap.sum(axis=0)
    surplus = np.triu(gap - (share * gap).sum(axis=0), 1)
    pull = (seen @ surplus * seen).sum(axis=1) - seen @ (
        (expected * surplus).sum(axis=1) / caught
    )
    margin = Z * math.sqrt(captures.counts @ pull**2) / (expected * surplus**2).sum()
    low, high = (
        math.log(2) / r if r > 1e-9 else math.inf
        for r in fit.rate + np.array([margin, -margin])
    )
    return replace(fit, low=low, high=high)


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

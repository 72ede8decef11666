"""Each group's share of the whole population, the workers never seen included."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowdlab._checks import require_columns, sightings
from crowdlab._progress import progress
from crowdlab._result import Result
from crowdlab.population.captures import Captures
from crowdlab.population.closed.nonparametric import chao
from crowdlab.population.estimate import Estimate
from crowdlab.population.frequencies import Frequencies

MAX_GROUPS = 200
MAX_REPLICATES = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class Shares(Result):
    """The result of :func:`corrected_shares`.

    >>> groups = {"shy": Frequencies([400, 50]), "keen": Frequencies([200, 200])}
    >>> corrected_shares(groups, replicates=40).to_frame()["size"].round().to_dict()
    {'shy': 2050.0, 'keen': 500.0}
    """

    _table: pd.DataFrame
    title: str

    note = "The intervals allow for sampling, not for the choice of estimator."

    def to_frame(self) -> pd.DataFrame:
        """By group: the number and share seen, the size, and the share with its interval."""
        return self._table.copy()


def corrected_shares(
    data: Mapping[Any, Frequencies] | pd.DataFrame,
    by: str | list[str] | None = None,
    *,
    period: str | pd.Timedelta = "30D",
    estimator: Callable[[Frequencies], Estimate] = chao,
    replicates: int = 1000,
    seed: int = 0,
) -> Shares:
    r"""Estimate each group's size on its own, and share out the total.

    .. math:: \text{share}_g = \hat N_g \big/ \sum_h \hat N_h

    The 95% interval is a bootstrap's: each replicate draws every group afresh from its
    estimated population, in which the unseen are a class of their own.

    Parameters
    ----------
    data
        Frequencies by group, or a log.
    by, period
        For a log: the column or columns that give the groups, and the length of an
        occasion. A worker's group is their earliest answer, or "unknown" if they gave none.
    estimator
        Any function from ``Frequencies`` to an ``Estimate``.
    replicates, seed
        The size of the bootstrap, and its random seed.

    Examples
    --------
    >>> groups = {"shy": Frequencies([400, 50, 5]), "keen": Frequencies([200, 200, 55])}
    >>> corrected_shares(groups).to_frame()[["observed_share", "share"]].round(2)
          observed_share  share
    shy              0.5   0.79
    keen             0.5   0.21
    """
    if isinstance(data, pd.DataFrame) != (by is not None):
        raise ValueError("Pass a log with by='column', or a dict of Frequencies without it.")
    if replicates not in range(40, MAX_REPLICATES + 1):
        raise ValueError(f"replicates must be from 40 to {MAX_REPLICATES:,}; got {replicates}.")
    groups = dict(data) if by is None else frequencies_by_group(data, by, period)
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise _wrong_number(len(groups))
    estimates = [estimator(frequencies) for frequencies in groups.values()]
    for name, estimate in zip(groups, estimates, strict=True):
        if np.isinf(estimate.size):
            raise ValueError(
                f"The group {name!r} ({estimate.observed:,} seen) has no size to share out. "
                f"{estimate.note} Pool it with another group, or use another estimator."
            )
    sizes = np.array([estimate.size for estimate in estimates])
    seen = np.array([estimate.observed for estimate in estimates])
    rng = np.random.default_rng(seed)

    def redraw(frequencies: Frequencies, size: float) -> float:
        cells = np.append(size - frequencies.observed, frequencies.counts)
        counts = rng.multinomial(round(size), cells / size)[1:]
        return estimator(Frequencies(counts, frequencies.occasions)).size if counts.any() else 0

    draws = [
        list(map(redraw, groups.values(), sizes))
        for _ in progress(range(int(replicates)), "Bootstrap")
    ]
    low, high = _interval(np.array(draws))
    columns = {"observed": seen, "observed_share": seen / seen.sum(), "size": sizes}
    columns |= {"share": sizes / sizes.sum(), "low": low, "high": high}
    methods = "; ".join(dict.fromkeys(estimate.method for estimate in estimates))
    table = pd.DataFrame(columns, index=pd.Index(list(groups)))
    return Shares(table, f"Shares corrected by {methods}")


def _wrong_number(groups: int) -> ValueError:
    return ValueError(f"Shares need from 2 to {MAX_GROUPS} groups; there are {groups:,}.")


def _interval(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Percentiles of the shares. Where a replicate leaves one undefined, assume the worst."""
    unbounded = np.isinf(sizes)
    others = sizes.sum(axis=1, keepdims=True, where=~unbounded) - np.where(unbounded, 0, sizes)
    others[unbounded.sum(axis=1, keepdims=True) > unbounded] = np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = 1 / (1 + others / sizes)
    low, high = np.nan_to_num(shares, nan=0), np.nan_to_num(shares, nan=1)
    return np.quantile(low, 0.025, axis=0), np.quantile(high, 0.975, axis=0)


def frequencies_by_group(
    log: pd.DataFrame, by: str | list[str], period: str | pd.Timedelta
) -> dict[Hashable, Frequencies]:
    """Frequencies by group, all on the occasions of the whole log."""
    require_columns(log, *([by] if isinstance(by, str) else by))
    calendar = Captures.from_log(log, period)
    workers, times = sightings(log)
    occasion = pd.Series((times - calendar.start) // calendar.period)
    order = times.argsort(kind="stable")
    labels = log[by].iloc[order].groupby(workers[order]).first()
    labels = pd.DataFrame(labels).astype(object).fillna("unknown")
    groups = occasion.groupby(workers).nunique().groupby([labels[name] for name in labels])
    if groups.ngroups > MAX_GROUPS:
        raise _wrong_number(groups.ngroups)
    occasions = calendar.frequencies().occasions
    return {
        key if len(key) > 1 else key[0]: Frequencies.from_times_seen(seen, occasions)
        for key, seen in groups
    }

"""Capture histories: on which occasions each worker was seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdlab._checks import duration, refuse_stray_dates, sightings, whole_numbers
from crowdlab._result import Result
from crowdlab.population.frequencies import Frequencies

MAX_OCCASIONS = 4000  # ten years, day by day


@dataclass(frozen=True, repr=False, eq=False)
class Captures(Result):
    """The distinct capture histories of a study, and how many workers had each.

    Attributes
    ----------
    histories
        A row for each distinct history and a column for each occasion: true where seen.
    counts
        The number of workers with each history.
    period, start
        The length of an occasion and the start of the first, where known.
    last_effort
        How complete the last occasion is: the share of the earlier occasions' rows that had
        come in by the point in their occasion at which the log ends.

    Examples
    --------
    >>> captures = Captures.from_histories({"0110": 12, "1000": 40})
    >>> captures.occasions, captures.observed, captures.caught
    (4, 52, array([40, 12, 12,  0]))
    """

    histories: NDArray[np.bool_]
    counts: NDArray[np.int64]
    period: pd.Timedelta | None = None
    start: pd.Timestamp | None = None
    last_effort: float = 1.0

    @classmethod
    def from_log(cls, log: pd.DataFrame, period: str | pd.Timedelta = "30D") -> Self:
        """Cut a log into occasions of equal length, from its first row on.

        A worker counts once in each occasion. The last occasion ends with the log, so it
        may be shorter than the others.

        >>> times = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-09"])
        >>> log = pd.DataFrame({"worker": ["a", "b", "a"], "time": times})
        >>> Captures.from_log(log, period="7D").to_frame()["workers"].to_dict()
        {'10': 1, '11': 1}
        """
        workers, times = sightings(log)
        length, start, end = duration(period, "period"), times.min(), times.max()
        occasions = (end - start) // length + 1
        refuse_stray_dates(times)
        if occasions > MAX_OCCASIONS:
            raise ValueError(
                f"From {start:%Y-%m-%d} to {end:%Y-%m-%d}, a period of {period} makes "
                f"{occasions:,} occasions; the limit is {MAX_OCCASIONS:,}. "
                "Choose a longer period, or check the first and last dates."
            )
        occasion, phase = map(np.asarray, divmod(times - start, length))
        earlier = phase[occasion < occasions - 1]
        last_effort = float(np.mean(earlier <= phase[times.argmax()])) if earlier.size else 1.0
        # A bit for each occasion, so that a whole history sorts as one short key.
        packed = np.zeros((workers.max() + 1, -(-occasions // 8)), dtype=np.uint8)
        np.bitwise_or.at(packed, (workers, occasion >> 3), (128 >> (occasion & 7)).astype("u1"))
        keys, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_counts=True)
        bits = np.unpackbits(keys.view(np.uint8).reshape(len(keys), -1), 1, count=occasions)
        return cls(bits.view(np.bool_), counts, length, start, last_effort)

    @classmethod
    def from_histories(
        cls, workers: Mapping[str, int] | pd.Series, period: str | pd.Timedelta | None = None
    ) -> Self:
        """Take histories written as ``"0110"``, each with its number of workers.

        >>> Captures.from_histories({"11": 3, "10": 5}, period="30D").frequencies().counts
        array([5, 3])
        """
        given = pd.Series(workers)
        counts = whole_numbers(given, "Numbers of workers")
        if not counts.any():
            raise ValueError("Nobody was seen, so there is nothing to estimate from.")
        for history in given.index:
            if not isinstance(history, str) or history.strip("01") or "1" not in history:
                raise ValueError(
                    f"The history {history!r} must be text made of 0s and at least one 1. "
                    "Read histories from a file with dtype=str, to keep leading zeros."
                )
            if len(history) != len(given.index[0]):
                raise ValueError(f"{history!r} and {given.index[0]!r} differ in length.")
        totals = pd.Series(counts, given.index)[counts > 0].groupby(level=0).sum()
        digits = np.frombuffer("".join(totals.index).encode(), dtype="S1")
        length = None if period is None else duration(period, "period")
        return cls((digits == b"1").reshape(len(totals), -1), totals.to_numpy(), length)

    @property
    def occasions(self) -> int:
        """The number of occasions, empty ones included."""
        return self.histories.shape[1]

    @property
    def observed(self) -> int:
        """The number of distinct workers seen."""
        return int(self.counts.sum())

    @property
    def caught(self) -> NDArray[np.int64]:
        """The number of workers seen on each occasion."""
        return np.einsum("h,ht->t", self.counts, self.histories)

    def frequencies(self) -> Frequencies:
        """How many workers were seen once, twice, and so on.

        A stretch of a log with no rows, as between waves, was no chance to be seen, so it
        does not count among the occasions.
        """
        tally = np.bincount(self.histories.sum(axis=1), self.counts)
        chances = self.occasions if self.start is None else np.count_nonzero(self.caught)
        return Frequencies(tally[1:], int(chances))

    def to_frame(self) -> pd.DataFrame:
        """Workers by history."""
        digits = np.where(self.histories, b"1", b"0").view(f"S{self.occasions}").ravel()
        index = pd.Index(digits.astype(str), name="history")
        return pd.DataFrame({"workers": self.counts}, index=index)

    def summary(self) -> pd.DataFrame:
        """The study's size, in one row."""
        sizes = {
            "workers": self.observed,
            "occasions": self.occasions,
            "distinct histories": len(self.counts),
            "seen again": self.observed - self.frequencies().seen(1),
        }
        return pd.DataFrame(sizes, index=["Captures"])

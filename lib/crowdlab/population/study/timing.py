"""Find the rhythm of somebody's log: its lock, its waves, and occasions that suit them."""

import numpy as np
import pandas as pd

from crowdlab._checks import duration, refuse_stray_dates, sightings
from crowdlab.population.inference import DAY

PAUSE = 1.5 * DAY  # a shorter silence may be just a night
MOST_STRAYS = 10  # at each end
FEWEST_ROWS = 20  # in a smaller log, no row can be called a stray
OCCASIONS = 12  # by default, in a log that runs without a break
MAX_OCCASIONS = 120
BARRED = 0.02  # the share of chances of recapture that a lock may remove unheeded


def lock_of(log: pd.DataFrame) -> pd.Timedelta:
    """The wait that all but 1% of a worker's consecutive answers keep; 0 if there are none."""
    workers, times = sightings(log)
    order = times.argsort()
    gaps = pd.Series(times[order]).groupby(workers[order]).diff().dropna()
    return gaps.quantile(0.01) if len(gaps) else pd.Timedelta(0)


def without_strays(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Move a pilot's or a mistyped date to the nearer end of the study, to keep its pace true.

    Strays are among the first or last few rows (1%, and at most ten), and parted from the
    rest by a silence of over a quarter of the study. More rows than that are a slow start.
    """
    refuse_stray_dates(times)
    if len(times) < FEWEST_ROWS:
        return times
    ordered, few = times.sort_values(), int(np.clip(len(times) // 100, 1, MOST_STRAYS))
    span = ordered[-1 - few] - ordered[few]
    stretch = np.append(0, np.cumsum(ordered[1:] - ordered[:-1] > max(span / 4, PAUSE)))
    study = ordered[(stretch >= stretch[few]) & (stretch <= stretch[-1 - few])]
    return times.where(times >= study[0], study[0]).where(times <= study[-1], study[-1])


def pauses_of(times: pd.Series) -> pd.Series:
    """The pauses in sorted times, if every wave is shorter than the usual pause."""
    span, silence = times.iloc[-1] - times.iloc[0], times.diff()
    pauses = silence[silence > max(span / (4 * OCCASIONS), PAUSE)]
    waves = times.groupby(times.index.isin(pauses.index).cumsum())
    return pauses if (waves.last() - waves.first()).max() < pauses.median() else pauses[:0]


def occasions_of(
    log: pd.DataFrame, period: str | pd.Timedelta | None
) -> tuple[pd.DataFrame, pd.Timedelta, str]:
    """The rows and the period to count with, and a sentence that says how they were chosen."""
    lock, dated = lock_of(log), sightings(log)[1]
    moved = without_strays(dated)
    log = log.assign(time=moved).sort_values("time", ignore_index=True)
    times, start = log["time"], log["time"].iloc[0]
    span, pauses = times.iloc[-1] - start, pauses_of(times)
    length = DAY * (span // (OCCASIONS * DAY) + 1)
    if period is not None:
        length = duration(period, "period")
    design = f"An occasion lasted {length / DAY:.3g} days."
    if period is None and (len(pauses) or span < 7 * DAY):
        times = times.groupby(times.index.isin(pauses.index).cumsum()).transform("first")
        length = min([length, *times.drop_duplicates().diff().dropna()])
        design = "Each wave of the study was one occasion."
    if span // length >= MAX_OCCASIONS:
        raise ValueError(
            f"A period of {period} makes {span // length + 1:,} occasions; the limit here is "
            f"{MAX_OCCASIONS}. Choose a longer period, or check the first and last dates."
        )

    if _lock_matters(log, (times - start) // length, lock):
        length = max(length, lock.round("D"))
        design = (
            f"As workers waited at least {lock / DAY:.3g} days between answers, we counted for "
            f"{length / DAY:.3g} days and skipped as many, in turn."
        )
        log, length = log[(log["time"] - start) // length % 2 == 0], 2 * length
    else:
        log = log.assign(time=times)
    if strays := (moved != dated).sum():
        design += f" Answers dated far from the rest ({strays}) were counted with the nearest."
    return log, length, design


def _lock_matters(log: pd.DataFrame, occasion: pd.Series, lock: pd.Timedelta) -> bool:
    """Whether too many pairs of answers on different occasions lie within the lock."""
    later = np.searchsorted(occasion, occasion, side="right")
    barred = np.maximum(log["time"].searchsorted(log["time"] + lock) - later, 0).sum()
    luck = 5 / max(log["worker"].duplicated().sum(), 1)  # a few returns may all be slow
    return barred > (BARRED + luck) * (len(log) - later).sum()

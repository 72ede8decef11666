"""Find the rhythm of somebody's log: its lock, its waves, and occasions that suit them."""

import numpy as np
import pandas as pd

from crowdlab._checks import duration, sightings

DAY = pd.Timedelta(days=1)
OCCASIONS = 12  # by default, in a log that runs without a break
MAX_OCCASIONS = 120
BARRED = 0.02  # the share of chances of recapture that a lock may remove unheeded


def lock_of(log: pd.DataFrame) -> pd.Timedelta:
    """The wait that all but 1% of a worker's consecutive answers keep; 0 if there are none."""
    workers, times = sightings(log)
    order = times.argsort()
    gaps = pd.Series(times[order]).groupby(workers[order]).diff().dropna()
    return gaps.quantile(0.01) if len(gaps) else pd.Timedelta(0)


def occasions_of(
    log: pd.DataFrame, period: str | pd.Timedelta | None
) -> tuple[pd.DataFrame, pd.Timedelta, str]:
    """The rows and the period to count with, and a sentence that says how they were chosen."""
    log = log.assign(time=sightings(log)[1]).sort_values("time", ignore_index=True)
    since = log["time"] - log["time"].iloc[0]
    span, silence = since.iloc[-1], since.diff()
    length = DAY * (span // (OCCASIONS * DAY) + 1)
    breaks = silence > max(span / (4 * OCCASIONS), 1.5 * DAY)
    if period is not None:
        length = duration(period, "period")
    elif silence[breaks].sum() > span / 2 or span < 7 * DAY:
        starts = log["time"].groupby(breaks.cumsum()).transform("first")
        length = min([length, *starts.drop_duplicates().diff().dropna()])
        return log.assign(time=starts), length, "Each wave of the study was one occasion."
    if span // length >= MAX_OCCASIONS:
        raise ValueError(
            f"A period of {period} makes {span // length + 1:,} occasions; the limit here is "
            f"{MAX_OCCASIONS}. Choose a longer period, or check the first and last dates."
        )

    lock, occasion = lock_of(log), (since // length).to_numpy()
    next_occasion = np.searchsorted(occasion, occasion, side="right")
    barred = np.maximum(since.searchsorted(since + lock) - next_occasion, 0).sum()
    returning = log["worker"].duplicated().sum()
    if returning < 10 or barred <= BARRED * (len(log) - next_occasion).sum():
        return log, length, f"An occasion lasted {length / DAY:.3g} days."
    length = max(length, lock.round("D"))
    return (
        log[since // length % 2 == 0],
        2 * length,
        f"As workers waited at least {lock / DAY:.3g} days between answers, we counted for "
        f"{length / DAY:.3g} days and skipped as many, in turn.",
    )

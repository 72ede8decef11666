"""The recruitment forecast: how many new workers further answers will bring, and when."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdlab._checks import sightings
from crowdlab._result import Result, rounded
from crowdlab.population.inference import DAY
from crowdlab.population.study.returns import (
    BLOCKS,
    REACH,
    count_returns,
    draw_drift,
    draw_new_workers,
    future_steps,
    leaving_rates,
    return_chances,
)
from crowdlab.population.study.timing import lock_of, pauses_of, without_strays

TESTED = 1  # trust ends at this many times the answers so far: further on, backtests miss
PRECISION = 0.25  # or once the interval strays this far from the forecast
MIN_ANSWERS, MIN_RETURNS = 100, 10


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Result):
    """New distinct workers against further answers and days.

    Attributes
    ----------
    curve
        Further `answers` and `days`, and the `new` workers they bring, `low` to `high` (95%).
    observed, answered
        Distinct workers and answers so far.
    per_day
        The pace of answers that turns answers into days.
    trusted
        The further answers up to which the interval stays within 25% of the forecast, and
        at most as many again as the answers so far.

    Examples
    --------
    >>> curve = pd.DataFrame({"answers": [0, 100], "new": [0, 60]})
    >>> Forecast(curve, observed=80, answered=100, per_day=10, trusted=100).after(50).to_dict()
    {'answers': 50.0, 'new': 30.0}
    """

    curve: pd.DataFrame
    observed: int
    answered: int
    per_day: float
    trusted: float

    def after(self, answers: float) -> pd.Series:
        """The forecast for so many further answers."""
        known = self.curve["answers"]
        if not 0 <= answers <= known.iloc[-1]:
            raise ValueError(f"The forecast covers 0 to {known.iloc[-1]:,.0f} further answers.")
        return self.curve.apply(lambda column: np.interp(answers, known, column))

    def reach(self, target: int) -> pd.DataFrame:
        """The further answers and days to `target` distinct workers, those so far included.

        Infinity means "not within ten times the answers so far", which is not "never".
        """
        needed = [
            np.interp(target - self.observed, self.curve[n], self.curve["answers"], 0, math.inf)
            for n in ("new", "high", "low")
        ]
        rows = {"further answers": needed, "further days": np.divide(needed, self.per_day)}
        return pd.DataFrame(rows, index=["forecast", "low", "high"]).T

    def verdict(self, target: int) -> str:
        """Say in words whether `target` distinct workers can be had."""
        reach = self.reach(target)
        answers = reach.loc["further answers", "forecast"]
        limit = f"{REACH * self.answered:,} further answers"
        if target <= self.observed:
            return f"The log already has {self.observed:,} distinct workers."
        if math.isinf(answers):
            return (
                f"{target:,} distinct workers are not expected within {limit}, "
                "and the log says nothing about what happens after that."
            )
        needed, days = (
            f"{rounded(middle)} {unit} (95% interval {rounded(low)} "
            + (f"to {rounded(high)})" if math.isfinite(high) else "upwards)")
            for unit, (middle, low, high) in reach.iterrows()
        )
        trust = "within" if answers <= self.trusted else "beyond"
        return (
            f"Reaching {target:,} distinct workers should take about {needed}, or {days} at "
            f"{rounded(self.per_day)} answers a day. That is {trust} the range in which the "
            "forecast can be trusted."
        )

    @property
    def title(self) -> str:
        """The line above the table."""
        return f"New workers to come, after {self.observed:,} in {self.answered:,} answers"

    @property
    def note(self) -> str:
        """How far ahead the forecast can be trusted."""
        if not self.trusted:
            return (
                f"Only a rough guide: the interval is wider than ±{PRECISION:.0%} throughout."
            )
        days = self.trusted / self.per_day
        return f"Trust it for {self.trusted:,.0f} further answers ({days:,.0f} days)."

    def to_frame(self) -> pd.DataFrame:
        """The whole curve."""
        return self.curve.copy()

    def summary(self) -> pd.DataFrame:
        """The curve at a few multiples of the answers so far."""
        return pd.DataFrame({f"{m}×": self.after(m * self.answered) for m in (0.5, 1, 2, 3)}).T


def forecast(log: pd.DataFrame, per_day: float | None = None, seed: int = 0) -> Forecast:
    r"""Forecast the new distinct workers that further answers will bring.

    An answer is a new worker's unless that worker has answered before. If they answer at
    rate :math:`a` and the pool turns over at rate :math:`\lambda`, their last answer was
    :math:`t` ago with density :math:`a e^{-(a + \lambda) t}`. A mixture of such rates is fitted
    to the gaps in the log, after any lock, and carried on to gaps longer than the log.
    No population size is needed. The interval allows for sampling error, and for the flow of
    new workers drifting as much as it has so far; it cannot foresee a change of pay or rules.

    Parameters
    ----------
    log
        A row per answer, with `worker` and `time`.
    per_day
        Answers a day from now on; by default the pace of the later half of the answers.
        A study in waves is taken to go on in waves, at its average pace.
    seed
        For the draws behind the interval.

    Examples
    --------
    >>> from crowdlab import simulate
    >>> so_far = simulate.survey(seed=1, days=150, pool=20_000, spread=1).log
    >>> ahead = forecast(so_far)
    >>> ahead.observed, round(ahead.reach(15_000).loc["further days", "forecast"] / 30)
    (10130, 5)
    """
    rng = np.random.default_rng(seed)
    workers, times = sightings(log)
    times = without_strays(times)
    if len(workers) < MIN_ANSWERS:
        raise ValueError(f"A forecast needs {MIN_ANSWERS} answers; the log has {len(workers)}.")
    days = np.asarray((times - times.min()) / DAY)
    order = np.lexsort((rng.random(len(days)), days))  # ties must not follow the file's order
    workers, days = workers[order], days[order]
    counts = count_returns(workers)
    edges = np.quantile(days, np.linspace(0, 1, BLOCKS + 1))
    steps = future_steps(edges, pauses_of(pd.Series(times[order])))
    if counts[:, 1:].sum() < MIN_RETURNS or not steps.any():
        raise ValueError(
            f"A forecast needs answers spread over time, and {MIN_RETURNS} in the later half "
            "from workers who come back. Collect more, with earlier workers allowed in."
        )
    size = len(days) / BLOCKS
    if per_day is None:
        per_day = size / steps.mean()
    if not 0 < per_day < math.inf:
        raise ValueError(f"per_day must be a positive number of answers, not {per_day}.")

    answers = size * np.arange(REACH * BLOCKS + 1)
    edges = np.append(edges, edges[-1] + steps.cumsum() * size / steps.mean() / per_day)
    lock = lock_of(log)
    decays = leaving_rates(log.assign(time=times), lock, days[-1])
    models = [return_chances(edges, lock / DAY, decay) for decay in decays]
    fitted = draw_new_workers(counts, models, rng)
    past, future = fitted[:, : BLOCKS // 2], fitted[:, BLOCKS // 2 :]
    flow = future * draw_drift(counts[:, 0], size, past, rng)
    totals = rng.binomial(math.ceil(size), np.minimum(flow / math.ceil(size), 1)).cumsum(axis=1)
    new, low, high = np.minimum(
        np.pad(np.quantile(totals, [0.5, 0.025, 0.975], axis=0), [(0, 0), (1, 0)]), answers
    )
    precise = np.maximum(high - new, new - low) < PRECISION * new
    trusted = answers[: TESTED * BLOCKS + 1][precise[: TESTED * BLOCKS + 1]].max(initial=0)
    curve = pd.DataFrame({"answers": answers, "days": answers / per_day})
    curve = curve.assign(new=new, low=low, high=high)
    return Forecast(curve, int(workers.max()) + 1, len(days), per_day, trusted)

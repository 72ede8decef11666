"""The recruitment forecast: how many new workers further answers will bring, and when."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtri

from crowdlab._checks import sightings
from crowdlab._result import Result, rounded
from crowdlab.population.pairs.decay import turnover
from crowdlab.population.pairs.windows import window_pairs
from crowdlab.population.study.timing import DAY, lock_of, pauses_of, without_strays

BLOCKS = 20  # the log is cut into this many runs of answers; the later half is fitted
REACH = 10  # the curve goes on for this many times the answers so far
TESTED = 1  # and is never trusted beyond this many: further on, the backtest finds misses
PRECISION = 0.25  # or once the interval strays this far from the forecast
DRAWS = 1000
MIN_ANSWERS, MIN_RETURNS = 100, 10
RATES = np.append(0, np.geomspace(0.02, 8, 11))  # classes: answers per worker and block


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
    counts = _previous_blocks(workers)
    edges = np.quantile(days, np.linspace(0, 1, BLOCKS + 1))
    steps = _future_steps(edges, pauses_of(pd.Series(times[order])))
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
    decays = _decays(log.assign(time=times), lock, days[-1])
    models = [_chances(edges, lock / DAY, decay) for decay in decays]
    fitted = _refits(counts, models, rng)
    flow = fitted[:, BLOCKS // 2 :] * _drift(counts[:, 0], size, fitted[:, : BLOCKS // 2], rng)
    totals = rng.binomial(math.ceil(size), np.minimum(flow / math.ceil(size), 1)).cumsum(axis=1)
    new, low, high = np.minimum(
        np.pad(np.quantile(totals, [0.5, 0.025, 0.975], axis=0), [(0, 0), (1, 0)]), answers
    )
    precise = np.maximum(high - new, new - low) < PRECISION * new
    trusted = answers[: TESTED * BLOCKS + 1][precise[: TESTED * BLOCKS + 1]].max(initial=0)
    curve = {
        "answers": answers,
        "days": answers / per_day,
        "new": new,
        "low": low,
        "high": high,
    }
    return Forecast(pd.DataFrame(curve), int(workers.max()) + 1, len(days), per_day, trusted)


def _previous_blocks(workers: np.ndarray) -> np.ndarray:
    """Count each later block's workers: new ones first, then by the block they were last in."""
    block = pd.Series(np.arange(len(workers)) * BLOCKS // len(workers))
    previous = block.groupby(workers).shift(fill_value=-1)
    counts = np.bincount(block * (BLOCKS + 1) + previous + 1, minlength=BLOCKS * (BLOCKS + 1))
    return np.tril(counts.reshape(BLOCKS, -1))[BLOCKS // 2 :, :BLOCKS]


def _future_steps(edges: np.ndarray, pauses: pd.Series) -> np.ndarray:
    """The days that each future block takes: the recent mean, or the same waves over again."""
    steps = np.diff(edges)
    if pauses.empty:
        return np.full(REACH * BLOCKS, steps[BLOCKS // 2 :].mean())
    steps[0] += pauses.median() / DAY
    return np.tile(steps, REACH)


def _decays(log: pd.DataFrame, lock: pd.Timedelta, span: float) -> np.ndarray:
    """Ten equally likely daily rates of leaving; if unknown, from none to very fast."""
    quantiles, fastest = np.linspace(0.05, 0.95, 10), BLOCKS / span
    window = span / BLOCKS * DAY
    try:
        fit = turnover(window_pairs(log, 2000, window=window, min_gap=window + lock))
    except ValueError:  # the log is too short, or too sparse, to show turnover
        fit = None
    if fit is None or fit.low == 0:
        return fastest * quantiles**4
    error = max(math.log(2) / fit.low - fit.rate, 0) / 1.96
    return np.clip(fit.rate + error * ndtri(quantiles), 0, fastest)


def _chances(edges: np.ndarray, lock: float, decay: float) -> np.ndarray:
    """For each later or future block and class, the chance of each cell of the counts."""
    middle = (edges[:-1] + edges[1:]) / 2
    now = middle[BLOCKS // 2 :, None]
    # How much of each earlier block lies clear of the lock, and how much of those after it.
    clear = np.clip((now - lock - edges[:-1] + 1e-9) / (np.diff(edges) + 1e-9), 0, 1)
    clear = np.tril(clear, BLOCKS // 2 - 1)
    since = clear[:, ::-1].cumsum(axis=1)[:, ::-1] - clear
    rates = RATES[:, None, None]
    stayed = np.exp(-decay * np.maximum(now - middle, 0))
    last_seen = stayed * np.exp(-rates * since) * -np.expm1(-rates * clear)
    new = np.maximum(1 - last_seen.sum(axis=2, keepdims=True), 0)
    return np.concatenate([new, last_seen[:, :, : BLOCKS - 1]], axis=2)


def _refits(
    counts: np.ndarray, models: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Expected new workers in each block: a row for each bootstrap draw of the counts.

    A draw picks one of the models by its likelihood, and refits the mixture of classes.
    """
    designs = [model[:, : len(counts)].reshape(len(RATES), -1).T for model in models]
    possible = designs[0].any(axis=1)
    designs, seen = [design[possible] for design in designs], counts.ravel()[possible]
    expected = seen + 1.0
    for _ in range(5):  # Poisson likelihood, by reweighted least squares
        scale = np.sqrt(np.maximum(expected, 0.5))
        scaled = [design / scale[:, None] for design in designs]
        fits = [nnls(design, seen / scale) for design in scaled]
        misfit = np.array([norm**2 for _, norm in fits])
        expected = designs[misfit.argmin()] @ fits[misfit.argmin()][0]
    dispersion = max(1, misfit.min() / len(seen))
    rows = []
    for m in (rng.gumbel(size=(DRAWS, len(models))) - misfit / dispersion / 2).argmax(axis=1):
        redrawn = rng.normal(scaled[m] @ fits[m][0], math.sqrt(dispersion))
        rows.append(nnls(scaled[m], redrawn)[0] @ models[m][:, :, 0])
    return np.array(rows)


def _drift(
    new: np.ndarray, size: float, fitted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw the future ratio of new workers to the fit, as a random walk seen through noise.

    A Kalman filter scores pairs of step and noise variances on the ratios so far.
    """
    variances = np.append(0, np.geomspace(1e-4, 1, 10))
    step, noise = (grid.reshape(-1, 1) for grid in np.meshgrid(variances, variances))
    level, doubt = np.zeros((len(step), len(fitted))), np.full((len(step), len(fitted)), 10.0)
    score = level - math.log(10) * (np.sign(step) + np.sign(noise))  # each is 0 at even odds
    for count, expected in zip(new + 0.5, fitted.T + 0.5, strict=True):
        surprise = np.log(count / expected) - level
        variance = doubt + step + noise + 1 / count - 1 / (size + 2)
        gain = (doubt + step) / variance
        level, doubt = level + gain * surprise, (1 - gain) * (doubt + step)
        score -= (surprise**2 / variance + np.log(variance)) / 2
    draws = np.arange(len(fitted))
    pick = (score + rng.gumbel(size=score.shape)).argmax(axis=0)
    steps, noises = rng.standard_normal((2, len(fitted), REACH * BLOCKS))
    start = rng.normal(level[pick, draws], np.sqrt(doubt[pick, draws]))[:, None]
    return np.exp(
        start + np.sqrt(step[pick]) * steps.cumsum(axis=1) + np.sqrt(noise[pick]) * noises
    )

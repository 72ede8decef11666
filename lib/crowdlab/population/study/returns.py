"""The model behind the forecast: how long ago the worker behind an answer last answered."""

import math

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtri

from crowdlab.population.inference import DAY, Z
from crowdlab.population.pairs.decay import turnover
from crowdlab.population.pairs.windows import window_pairs

BLOCKS = 20  # the log is cut into this many runs of answers; the later half is fitted
REACH = 10  # the curve goes on for this many times the answers so far
DRAWS = 1000
RATES = np.append(0, np.geomspace(0.02, 8, 11))  # classes: answers per worker and block


def count_returns(workers: np.ndarray) -> np.ndarray:
    """Count each later block's workers: new ones first, then by the block they were last in."""
    block = pd.Series(np.arange(len(workers)) * BLOCKS // len(workers))
    previous = block.groupby(workers).shift(fill_value=-1)
    counts = np.bincount(block * (BLOCKS + 1) + previous + 1, minlength=BLOCKS * (BLOCKS + 1))
    return np.tril(counts.reshape(BLOCKS, -1))[BLOCKS // 2 :, :BLOCKS]


def future_steps(edges: np.ndarray, pauses: pd.Series) -> np.ndarray:
    """The days that each future block takes: the recent mean, or the same waves over again."""
    steps = np.diff(edges)
    if pauses.empty:
        return np.full(REACH * BLOCKS, steps[BLOCKS // 2 :].mean())
    steps[0] += pauses.median() / DAY
    return np.tile(steps, REACH)


def leaving_rates(log: pd.DataFrame, lock: pd.Timedelta, span: float) -> np.ndarray:
    """Ten equally likely daily rates of leaving; if unknown, from none to very fast."""
    quantiles, fastest = np.linspace(0.05, 0.95, 10), BLOCKS / span
    window = span / BLOCKS * DAY
    try:
        fit = turnover(window_pairs(log, 2000, window=window, min_gap=window + lock))
    except ValueError:  # the log is too short, or too sparse, to show turnover
        fit = None
    if fit is None or fit.low == 0:
        return fastest * quantiles**4
    error = max(math.log(2) / fit.low - fit.rate, 0) / Z
    return np.clip(fit.rate + error * ndtri(quantiles), 0, fastest)


def return_chances(edges: np.ndarray, lock: float, decay: float) -> np.ndarray:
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


def draw_new_workers(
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


def draw_drift(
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

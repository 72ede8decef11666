"""Find the maximum of an open-population likelihood, and measure how sharp it is."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from crowdlab.population._open_likelihood import Array, Likelihood
from crowdlab.population.profiles import DROP

Objective = Callable[[Array], tuple[float, Array]]

STEP = 1e-6  # of an angle, for derivatives by central differences
FLAT = 0.01  # a curvature that moves the log-likelihood by 0.01 over an angle's whole range
MOST_UNSEEN = 1e4  # for each one seen; an interval that reaches this far is open-ended


class Peak(NamedTuple):
    """A maximum, with the principal curvatures of the log-likelihood and their directions."""

    height: float
    angles: Array
    curvatures: Array
    directions: Array

    @property
    def flat(self) -> Array:
        """Which directions the data say nothing about."""
        return self.curvatures < max(FLAT, 1e-8 * self.curvatures.max())

    @property
    def basis(self) -> Array:
        """Steps of about one standard error, in which the peak is round."""
        return self.directions / np.sqrt(np.maximum(np.abs(self.curvatures), 4))


def jacobian(function: Callable[[Array], Array], angles: Array) -> Array:
    """The derivatives of a vector function, with a column for each angle."""
    steps = STEP * np.eye(len(angles))
    return np.column_stack([function(angles + h) - function(angles - h) for h in steps]) / (
        2 * STEP
    )


def climb(
    objective: Objective, start: Array, basis: Array, tolerance: float, steps: int = 300
) -> tuple[float, Array]:
    """Go uphill by L-BFGS, until the slope along each column of ``basis`` is in tolerance."""

    def downhill(z: Array) -> tuple[float, Array]:
        height, slope = objective(start + basis @ z)
        return -height, -slope @ basis

    options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": steps, "maxcor": 30, "maxls": 40}
    found = optimize.minimize(
        downhill, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options
    )
    return -found.fun, start + basis @ found.x


def summit(objective: Objective, angles: Array) -> Peak:
    """Alternate measuring the curvature and climbing by it, until nothing is gained."""
    height = objective(angles)[0]
    for _ in range(50):
        hessian = jacobian(lambda x: objective(x)[1], angles)
        peak = Peak(height, angles, *np.linalg.eigh(-(hessian + hessian.T) / 2))
        if peak.curvatures[0] < -10 * FLAT:  # a saddle, such as two equal classes: step off
            aside = angles + 0.01 * peak.basis[:, 0]
            angles = max(angles, aside, key=lambda x: objective(x)[0])
        height, angles = climb(objective, angles, peak.basis, 1e-6)
        if height - peak.height < 1e-7:
            return peak
    raise ValueError("The fit did not converge. Use fewer classes, or constant rates.")


def _scales(model: Likelihood) -> Array:
    """A rough standard error for each angle, from the number of workers that bear on it."""
    workers = np.full(model.width + 1, float(model.observed))
    for name in ("survival time", "capture time", "entry"):
        workers[model.effects[name]] /= 1 if name == "entry" else model.sampled.sum()
    return np.diag(0.5 / np.sqrt(workers[:-1]))


def _starts(model: Likelihood) -> Iterator[Array]:
    """Fixed starting points: classes near and far apart, the keen staying longer or less."""
    caught = model.new + model.recaught
    rate = math.log((model.recaught.sum() + 1) / (caught.sum() + 1))
    rank = np.linspace(-1, 1, model.classes) if model.classes > 1 else np.zeros(1)
    spreads = [(1, 0.5, 0.5), (2.5, 1, -0.5), (3, 2, 1.5), (0.5, -1, -1.5), (0.5, 0, 2)]
    for keenness, rarity, loyalty in spreads if model.classes > 1 else spreads[:1]:
        logits = np.zeros(model.width + 1)
        entry = np.zeros(model.occasions)
        entry[0] = 1.5
        for name, value in [
            ("entry", entry - math.log(entry.size)),
            ("share", -rarity * rank - math.log(model.classes)),
            ("survival", 1.5 + loyalty * rank),
            ("capture", rate + keenness * rank),
        ]:
            index = model.effects[name]
            if index[0] < 0 and name in ("survival", "capture"):
                index, value = model.effects[f"{name} time"], value.mean()
            elif name in ("survival", "capture") and np.ptp(index) == 0:
                value = value.mean()
            logits[index] = value
        yield np.arctan(np.exp(logits[:-1] / 2))


def search(model: Likelihood) -> tuple[Peak, float]:
    """The peak of the likelihood given who was seen, and its height with N infinite.

    N is infinite if a class has a capture probability of 0. The slope is 0 at an angle of
    0, so a climb that starts there stays there.
    """
    scales, shyest = _scales(model), model.effects["capture"][0]
    fits = [climb(model, start, scales, 1e-3) for start in _starts(model)]
    endless = -math.inf
    if model.has_entry and np.ptp(model.effects["capture"]) > 0:
        best = max(fits, key=lambda fit: fit[0])[1].copy()
        best[model.effects["capture"][model.rates(best).capture.sum(axis=1).argmin()]] = 0
        other = next(_starts(model))
        other[shyest] = 0
        fits += [climb(model, start, scales, 1e-3) for start in (best, other)]
        endless = max(model(angles, full=True)[0] for _, angles in fits[-2:])
    return summit(model, max(fits, key=lambda fit: fit[0])[1]), endless


def size_limit(model: Likelihood, peak: Peak, size: float, step: float) -> float:
    """Walk from ``size`` to where the profile log-likelihood is ``DROP`` below the peak.

    The walk is along x = log(1 + unseen), and the sign of ``step`` gives its direction.
    """
    seen = model.observed
    end = math.log1p(MOST_UNSEEN * seen)
    inside = min(math.log1p(size - seen), end)
    fits = {inside: (peak.height, peak.angles)}

    def excess(x: float) -> float:
        if x not in fits:
            near = fits[min(fits, key=lambda known: abs(known - x))][1]
            objective = partial(model, full=True, size=seen + math.expm1(x))
            fits[x] = climb(objective, off_edge(near), peak.basis, 1e-3)
        # The root of the fall is nearly straight in x, so the search takes few fits.
        return math.sqrt(max(peak.height - fits[x][0], 0)) - math.sqrt(DROP)

    while True:
        x = min(max(inside + step, 0), end)
        if excess(x) > 0:
            return seen + math.expm1(optimize.brentq(excess, inside, x, xtol=1e-4 * abs(step)))
        if x in (0, end):
            return seen if x == 0 else math.inf
        inside, step = x, math.copysign(min(2 * abs(step), 1.5), step)


def off_edge(angles: Array) -> Array:
    """Move probabilities off 0 and 1, where the slope vanishes, so that they can leave."""
    return np.where(np.abs(np.sin(2 * angles)) < 2e-3, angles + 2e-3, angles)

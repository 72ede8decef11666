"""Find the maximum of an open-population likelihood, and measure how sharp it is."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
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
    def flat(self) -> NDArray[np.bool_]:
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


def _best(
    model: Likelihood, objective: Objective, starts: Iterable[Array]
) -> tuple[float, Array]:
    """The highest of several climbs, with steps scaled by the workers behind each angle."""
    workers = np.full(model.width + 1, float(model.observed))
    for name in ("survival time", "capture time"):
        workers[model.effects[name]] /= model.sampled.sum()
    basis = np.diag(0.5 / np.sqrt(workers[:-1]))
    return max(
        (climb(objective, start, basis, 1e-3) for start in starts), key=lambda fit: fit[0]
    )


def _starts(model: Likelihood) -> Iterator[Array]:
    """Fixed starting points: classes near and far apart, the keen staying longer or less."""
    caught = model.new + model.recaught
    rate = math.log((model.recaught.sum() + 1) / (caught.sum() + 1))
    rank = np.linspace(-1, 1, model.classes) if model.classes > 1 else np.zeros(1)
    spreads = [(1, 0.5, 0.5), (2.5, 1, -0.5), (3, 2, 1.5), (0.5, -1, -1.5), (0.5, 0, 2)]
    for keenness, rarity, loyalty in spreads if model.classes > 1 else spreads[:1]:
        logits, effects = np.zeros(model.width + 1), model.effects
        logits[effects["entry"]] = 1.5 * (np.arange(model.occasions) == 0) - math.log(
            model.occasions
        )
        logits[effects["share"]] = -rarity * rank - math.log(model.classes)
        for name, level, spread in [("survival", 1.5, loyalty), ("capture", rate, keenness)]:
            differs = np.ptp(effects[name]) > 0
            logits[effects[f"{name} time"]] = 0 if differs else level
            logits[effects[name]] = level + differs * spread * rank
        yield np.arctan(np.exp(logits[:-1] / 2))


def search(model: Likelihood) -> tuple[Peak, float]:
    """The peak of the likelihood given who was seen, and its height with N infinite.

    N is infinite if a class has a capture probability of 0. The slope is 0 at an angle of
    0, so a climb that starts there stays there.
    """
    height, angles = _best(model, model, _starts(model))
    endless, by_class = -math.inf, model.effects["capture"]
    if model.has_entry and np.ptp(by_class) > 0:
        near, fresh = angles.copy(), next(_starts(model))
        near[by_class[model.rates(angles).capture.sum(axis=1).argmin()]] = 0
        fresh[by_class[0]] = 0
        limit, hidden = _best(model, model, [near, fresh])
        endless = model(hidden, full=True)[0]
        angles = hidden if limit > height else angles
    return summit(model, angles), endless


def size_limit(model: Likelihood, peak: Peak, size: float, step: float) -> float:
    """Walk from ``size`` to where the profile log-likelihood is ``DROP`` below the peak.

    The walk is along x = log(1 + unseen), and the sign of ``step`` gives its direction.
    """
    seen = model.observed
    end = math.log1p(MOST_UNSEEN * seen)
    inside = min(math.log1p(size - seen), end)
    fits = {inside: (peak.height, peak.angles)}

    def at(x: float) -> Objective:
        return partial(model, full=True, size=seen + math.expm1(x))

    def excess(x: float) -> float:
        if x not in fits:
            near = fits[min(fits, key=lambda known: abs(known - x))][1]
            fits[x] = climb(at(x), off_edge(near), peak.basis, 1e-3)
        # The root of the fall is nearly straight in x, so the search takes few fits.
        return math.sqrt(max(peak.height - fits[x][0], 0)) - math.sqrt(DROP)

    while True:
        x = min(max(inside + step, 0), end)
        if excess(x) > 0:
            x = optimize.brentq(excess, inside, x, xtol=1e-4 * abs(step))
            # A mixture has other ridges, and one of them may still be high enough here.
            rival = _best(model, at(x), _starts(model)) if model.classes > 1 else None
            if rival is None or rival[0] < peak.height - DROP + 0.01:
                return seen + math.expm1(x)
            fits = {x: rival}
        if x == (end if step > 0 else 0):
            return math.inf if step > 0 else seen
        inside, step = x, math.copysign(min(2 * abs(step), 1.5), step)


def off_edge(angles: Array) -> Array:
    """Move probabilities off 0 and 1, where the slope vanishes, so that they can leave."""
    return np.where(np.abs(np.sin(2 * angles)) < 2e-3, angles + 2e-3, angles)

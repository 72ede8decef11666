"""Maximum likelihood for the conditional logit, on plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from crowdlab._progress import progress
from crowdlab.trails._work import in_parallel

Floats = NDArray[np.float64]
MAX_STEPS = 100


@dataclass(frozen=True)
class Contrasts:
    """A batch of choices, as each alternative's features minus those of the one chosen.

    ``values`` has a row per feature and a column per alternative, the chosen one
    included. Each choice takes up ``sizes`` consecutive columns.
    """

    values: Floats
    sizes: NDArray[np.intp]

    def _per_choice(self, operation: np.ufunc, values: Floats) -> Floats:
        return operation.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=-1)

    def predict(self, coefficients: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and the probability of each alternative."""
        utility = coefficients @ self.values
        best = self._per_choice(np.maximum, utility)
        odds = np.exp(utility - best.repeat(self.sizes))
        total = self._per_choice(np.add, odds)
        return -np.sum(best + np.log(total)), odds / total.repeat(self.sizes)

    def derivatives(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each choice's gradient, and the information matrix."""
        log_likelihood, probability = self.predict(coefficients)
        weighted = self.values * probability
        expected = self._per_choice(np.add, weighted)
        return log_likelihood, -expected, weighted @ self.values.T - expected @ expected.T


@dataclass(frozen=True)
class Point:
    """The likelihood at some coefficients; ``scores`` has a gradient for each choice."""

    coefficients: Floats
    log_likelihood: float
    scores: Floats
    information: Floats

    @classmethod
    def at(cls, coefficients: Floats, batches: Sequence[Contrasts]) -> "Point":
        """Add up the batches."""
        heights, scores, information = zip(
            *in_parallel(lambda batch: batch.derivatives(coefficients), batches), strict=True
        )
        return cls(coefficients, float(sum(heights)), np.hstack(scores), np.sum(information, 0))

    def covariance(self) -> Floats:
        """The inverse of the information, found on a scale that ignores the features' units."""
        spread = np.sqrt(np.diag(self.information))
        units = np.outer(spread, spread)
        return np.linalg.inv(self.information / units) / units


def maximise(batches: Sequence[Contrasts], names: Sequence[str]) -> Point:
    """Climb by Newton steps, halved until they gain, once a unique top is known to exist."""
    point = Point.at(np.zeros(len(names)), batches)
    spread = np.sqrt(np.diag(point.information).clip(0) / point.scores.shape[1])
    _refuse_collinear(point.information, spread, names)
    _refuse_separated(batches, point.scores.mean(axis=1), spread, names)
    for _ in progress(iter(range(MAX_STEPS)), "Newton steps"):
        gradient = point.scores.sum(axis=1)
        step = point.covariance() @ gradient
        if gradient @ step < 1e-9:  # the squared distance to the top, in standard errors
            return point
        # A rare, strong feature makes a full step overshoot to where the likelihood is flat.
        floor = point.log_likelihood * (1 + 1e-12)  # allows for rounding
        start = point.coefficients
        while (point := Point.at(start + step, batches)).log_likelihood < (
            floor + gradient @ step / 4
        ):
            step /= 2
    raise ValueError(
        f"The fit did not settle in {MAX_STEPS} steps. A feature may span too many orders of "
        "magnitude: try its logarithm."
    )


def _involved(names: Sequence[str], direction: Floats) -> str:
    involved = np.abs(direction) > 1e-4 * np.abs(direction).max()
    return " and ".join(map(repr, compress(names, involved)))


def _refuse_collinear(information: Floats, spread: Floats, names: Sequence[str]) -> None:
    if not spread.all():
        raise ValueError(
            f"No coefficient can be learned for {_involved(names, 1.0 * (spread == 0))}: "
            "constant across the campaigns of every choice set. Leave out what never varies."
        )
    sizes, directions = np.linalg.eigh(information / np.outer(spread, spread))
    if sizes[0] < 1e-10 * sizes[-1]:
        raise ValueError(
            f"The features {_involved(names, directions[:, 0])} are collinear: within every "
            "choice set, one follows from the rest. Leave one of them out."
        )


def _refuse_separated(
    batches: Sequence[Contrasts], mean_score: Floats, spread: Floats, names: Sequence[str]
) -> None:
    """Look for coefficients by which the chosen campaign is never beaten, and sometimes wins.

    Scaling those up raises the likelihood for ever. A linear programme proposes the smallest
    that survive the counter-examples found so far, until none do or no new counter-example
    turns up.
    """
    from scipy.optimize import linprog

    if np.abs(mean_score / spread).max() < 1e-9:  # the top is at zero
        return
    rows, bounds = [-mean_score / spread / np.abs(mean_score / spread).max()], [-1.0]
    while True:
        # Each coefficient is a positive part minus a negative part, so their sum is its size.
        found = linprog(np.ones(2 * len(names)), np.hstack([rows, np.negative(rows)]), bounds)
        if not found.success:
            return
        direction = np.subtract(*found.x.reshape(2, -1))
        known = len(rows)
        for batch in batches:
            lead = direction / spread @ batch.values
            if lead.max() > 1e-6 * found.fun:
                rows.append(batch.values[:, lead.argmax()] / spread)
                bounds.append(0.0)
            if len(rows) > known + 20:
                break
        if len(rows) == known:
            raise ValueError(
                f"The choices are perfectly separated by {_involved(names, direction)}: no "
                "choice ever goes against it, so the best coefficient is infinite. Leave it "
                "out, or use more choices."
            )

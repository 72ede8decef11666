"""The evidence of a Markov chain under Dirichlet priors with pseudo counts 1 + K q.

Row i, with C states, contributes the sum over j of ``rising(1 + K q[i, j], n[i, j])``, less
``rising(C + K, n[i])``, where ``rising(a, n)`` is ln(a (a + 1) ... (a + n - 1)). A cell without
transitions contributes nothing, so q is needed only where there are some.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from crowdlab.trails.hypotheses.algebra import checked_weight

SMALL_COUNT = 64  # up to here, a factor for each transition is quicker than gamma functions


def concentrations(k: ArrayLike | None, states: int) -> NDArray[np.float64]:
    """The values of K: by default 0, and the powers of ten up to 1,000 times the states.

    >>> concentrations(None, states=3).tolist()
    [0.0, 1.0, 10.0, 100.0, 1000.0, 10000.0]
    """
    if k is None:
        return np.append(0, 10.0 ** np.arange(math.ceil(math.log10(states)) + 4))
    values = [checked_weight(value, "K") for value in np.ravel(k).tolist()]
    if not values:
        raise ValueError("Give at least one value of K, or leave k out.")
    return np.array(list(dict.fromkeys(values)))


def cell_terms(counts: NDArray, q: NDArray, k: NDArray) -> NDArray[np.float64]:
    """The sum over cells of ``rising(1 + K q, count)``, for each K. No count is 0."""
    several = np.flatnonzero(counts > 1)
    counts, q_several = counts[several].astype(np.int64), q[several]
    large = counts > SMALL_COUNT
    # The m-th transition in a cell brings a factor m + K q, which is m (1 + K q / m).
    later = np.where(large, 0, counts - 1)
    m = 2 + np.arange(later.sum()) - np.repeat(np.cumsum(later) - later, later)
    shares = np.concatenate([q, np.repeat(q_several, later) / m])
    result = np.bincount(m) @ np.log(np.arange(m.max(initial=-1) + 1).clip(min=1))
    result += _rising(2 + k[:, None] * q_several[large], counts[large] - 1).sum(axis=1)
    return result + _log_products(shares, k)


def row_terms(
    counts: NDArray, believed: NDArray, states: int, k: NDArray
) -> NDArray[np.float64]:
    """The sum over rows of ``rising(states + K, count)``; K is 0 in a row with no belief."""
    sizes, rows = np.unique(counts[believed & (counts > 0)], return_counts=True)
    flat = _rising(states, counts[~believed & (counts > 0)]).sum()
    return flat + _rising(states + k[:, None], sizes) @ rows


def _log_products(shares: NDArray, k: NDArray) -> NDArray[np.float64]:
    """The sum of ln(1 + K share), with one logarithm for as many factors as a float holds."""
    together = int(np.clip(1000 / np.log2(2 + k.max()), 1, 32))
    shares = np.append(shares, np.zeros(-len(shares) % together)).reshape(together, -1)
    factors, result = np.empty_like(shares), np.zeros(len(k))
    for index in np.flatnonzero(k):
        np.multiply(shares, k[index], out=factors)
        factors += 1
        result[index] = np.log(factors.prod(axis=0)).sum()
    return result


def _rising(a: NDArray | float, n: NDArray) -> NDArray:
    """A difference of gammaln loses digits when a is large; Stirling's series does not."""
    stirling = (a - 0.5) * np.log1p(n / a) + n * (np.log(a + n) - 1) - n / a / (a + n) / 12
    small = np.minimum(a, 1000)
    return np.where(a < 1000, gammaln(small + n) - gammaln(small), stirling)

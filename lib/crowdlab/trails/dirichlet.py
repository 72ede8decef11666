"""The evidence of a Markov chain under Dirichlet priors with pseudo counts 1 + K p.

Row i, with N states, contributes the sum over j of ``rising(1 + K p[i, j], n[i, j])``, less
``rising(N + K, n[i])``, where ``rising(a, n)`` is ln(a (a + 1) ... (a + n - 1)). A cell without
transitions contributes nothing, so p is needed only where there are some.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaln, gammaln

from crowdlab.trails.algebra import checked_weight

SMALL_COUNT = 16  # up to here, a logarithm for each transition is quicker than gamma functions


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


def cell_terms(counts: NDArray, p: NDArray, k: NDArray) -> NDArray[np.float64]:
    """The sum over cells of ``rising(1 + K p, count)``, for each K."""
    flat = gammaln(counts[counts > 1] + 1).sum()  # at K = 0, or where p = 0
    counts, p = counts[p > 0], p[p > 0]
    large = counts > SMALL_COUNT
    large_counts, large_p = counts[large], p[large]
    # Against the flat prior, the m-th transition in a cell gains a factor 1 + K p / m.
    counts, p = counts[~large], p[~large]
    shares = [p]
    for m in range(2, counts.max(initial=0) + 1):
        counts, p = counts[counts >= m], p[counts >= m]
        shares.append(p / m)
    share = np.concatenate(shares)
    result = np.full(len(k), flat)
    for index in np.flatnonzero(k):
        gains = _rising(1 + k[index] * large_p, large_counts) - gammaln(large_counts + 1)
        result[index] += np.log(1 + k[index] * share).sum() + gains.sum()
    return result


def row_terms(
    counts: NDArray, believed: NDArray, states: int, k: NDArray
) -> NDArray[np.float64]:
    """The sum over rows of ``rising(states + K, count)``; K is 0 in a row with no belief."""
    sizes, rows = np.unique(counts[believed & (counts > 0)], return_counts=True)
    flat = _rising(states, counts[~believed & (counts > 0)]).sum()
    return flat + _rising(states + k[:, None], sizes) @ rows


def _rising(a: NDArray | float, n: NDArray) -> NDArray:
    return gammaln(n) - betaln(a, n)  # unlike a difference of gammaln, accurate for a huge a

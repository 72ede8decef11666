"""The two sums that stand in for a campaigns x campaigns matrix ``U @ V.T``.

`pair_products` gives single entries, and `window_sums` gives row totals over the campaigns
in a window of time.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

BLOCK = 2**18  # numbers handled at a time, so that the work stays in the processor's cache
TOLERANCE = 1e-11  # the largest relative error of a window's sum


def pair_products(
    u: sparse.csr_array, v: sparse.csr_array, source: NDArray, target: NDArray
) -> NDArray[np.float64]:
    """``u[source[n]] @ v[target[n]]`` for every n.

    A few rows of ``u`` at a time are laid end to end in a dense vector. Each row of ``v`` is
    shifted to face its partner, and one matrix-vector product does the rest.
    """
    result = np.zeros(len(source))
    if not (u.nnz and v.nnz and len(source)):
        return result
    order = np.argsort(source, kind="stable")
    source, target = source[order], target[order]
    is_new = np.diff(source, prepend=-1) > 0
    rank, u = np.cumsum(is_new) - 1, u[source[is_new]]
    width = u.shape[1]
    height = max(1, 4 * BLOCK // width)
    dense = np.zeros(min(height, u.shape[0]) * width)
    work = np.cumsum(v.indptr[target + 1] - v.indptr[target])
    cuts = np.flatnonzero(np.diff(rank // height + work // BLOCK)) + 1
    for first, last in pairwise([0, *cuts, len(source)]):
        bounds = u.indptr[rank[first] : rank[last - 1] + 2]
        entries = slice(bounds[0], bounds[-1])
        cells = u.indices[entries] + np.repeat(
            np.arange(len(bounds) - 1) * width, np.diff(bounds)
        )
        dense[cells] = u.data[entries]
        rows = v[target[first:last]]
        shift = ((rank[first:last] - rank[first]) * width).astype(rows.indices.dtype)
        rows.indices += np.repeat(shift, np.diff(rows.indptr))
        rows.resize(last - first, len(dense))
        result[order[first:last]] = rows @ dense
        dense[cells] = 0
    return result


def window_sums(
    u: sparse.csr_array,
    v: sparse.csr_array,
    started: tuple[NDArray, NDArray],
    ended: tuple[NDArray, NDArray],
    own: NDArray,
) -> NDArray[np.float64]:
    """For each row i of ``u``, the sum of ``u[i] @ v[j]`` over the j in its window.

    ``started`` is a pair of times, one array for the rows of ``v`` and one for those of ``u``:
    j counts if its time is at most i's. ``ended`` takes rows away again by the same rule, and
    row ``own[i]`` is taken away too, unless that is -1.

    Subtracting running sums of floats would lose a small total beside large ones, and leave
    dust where there should be nothing. So ``v`` is cut into slices of 62 binary digits, and
    each slice is summed in integers, exactly. One slice is usually enough.
    """
    result = np.zeros(u.shape[0])
    if not (u.nnz and v.nnz):
        return result
    u.sort_indices()
    v.sort_indices()
    own = np.repeat(own, np.diff(u.indptr))
    rest = v.data
    while rest.any():
        column_sums = np.bincount(v.indices, rest, v.shape[1])
        unit = np.ldexp(1.0, np.maximum(np.frexp(column_sums)[1] - 62, -1074))
        digits = np.floor(rest / unit[v.indices])
        rest = rest - digits * unit[v.indices]
        rest[rest <= TOLERANCE * v.data] = 0
        whole = _with_data(v, digits.astype(np.int64))
        events = sparse.vstack([whole, _with_data(u, np.zeros(u.nnz, np.int64))], format="csr")
        sums = _running_sums(events, *started) - _running_sums(events, *ended)
        sums -= whole[np.maximum(own, 0), u.indices] * (own >= 0)
        result += _with_data(u, u.data * sums) @ unit
    return result


def _running_sums(events: sparse.csr_array, added: NDArray, read: NDArray) -> NDArray[np.int64]:
    """Go through the rows in order of time, and read each column's sum so far.

    One running sum goes on from column to column, and may wrap round. What a column inherits
    is the same in any order of time, so it cancels in the difference of two such readings.
    """
    order = np.argsort(np.concatenate([added, read]), kind="stable")
    columns = events[order].tocsc()
    np.cumsum(columns.data, out=columns.data)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return columns.tocsr()[place[len(added) :]].data


def _with_data(pattern: sparse.csr_array, data: NDArray) -> sparse.csr_array:
    return sparse.csr_array((data, pattern.indices, pattern.indptr), shape=pattern.shape)

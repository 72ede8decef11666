"""The two sums that stand in for a campaigns x campaigns matrix ``U @ V.T``.

`pair_products` gives single entries, and `window_sums` gives row totals over the campaigns
in a window of time.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

BLOCK = 2**18  # numbers handled at a time, so that the work stays in the processor's cache
SHORT_ROW = 10  # entries; up to here, merging two rows is quicker than writing one out
TOLERANCE = 1e-11  # the largest relative error of a window's sum


def pair_products(
    u: sparse.csr_array, v: sparse.csr_array, source: NDArray, target: NDArray
) -> NDArray[np.float64]:
    """``u[source[n]] @ v[target[n]]`` for every n.

    Unless rows are short, a few hundred of those of ``u`` at a time are written out densely,
    end to end, without the columns that none of them uses. Each row of ``v`` is shifted to
    face its partner, and one matrix-vector product does the rest.
    """
    result = np.zeros(len(source))
    if not (u.nnz and v.nnz and len(source)):
        return result
    lengths = u.indptr[source + 1] - u.indptr[source], v.indptr[target + 1] - v.indptr[target]
    if max(lengths[0].mean(), lengths[1].mean()) <= SHORT_ROW:
        return u[source].multiply(v[target]) @ np.ones(u.shape[1])
    order = np.argsort(source, kind="stable")
    source, target = source[order], target[order]
    is_new = np.diff(source, prepend=-1) > 0
    rank, u = np.cumsum(is_new) - 1, u[source[is_new]]
    band = np.cumsum(np.diff(u.indptr) + 16) // 2**14  # keeps the dense rows to a few MB
    work = np.cumsum(lengths[1][order]) // (2 * BLOCK)
    cuts = np.flatnonzero(np.diff(band[rank] + work)) + 1
    slot = np.full(u.shape[1], -1, np.int32)  # a column's place in a dense row
    dense = np.zeros(1)
    for first, last in pairwise([0, *cuts, len(source)]):
        bounds = u.indptr[rank[first] : rank[last - 1] + 2]
        height, entries = len(bounds) - 1, slice(bounds[0], bounds[-1])
        columns, used = pd.factorize(u.indices[entries])
        if len(dense) < height * len(used):
            dense = np.zeros(2 * height * len(used))
        cells = np.repeat(np.arange(height) * len(used), np.diff(bounds)) + columns
        dense[cells], slot[used] = u.data[entries], np.arange(len(used))

        place, partners = pd.factorize(target[first:last])
        rows = v[partners]
        rows.indices[:] = slot.take(rows.indices)
        rows.data *= rows.indices >= 0
        rows.eliminate_zeros()
        rows = rows[place]
        shift = ((rank[first:last] - rank[first]) * len(used)).astype(np.int32)
        rows.indices += np.repeat(shift, np.diff(rows.indptr))
        facing = sparse.csr_array(
            (rows.data, rows.indices, rows.indptr), (len(place), len(dense))
        )
        result[order[first:last]] = facing @ dense
        dense[cells], slot[used] = 0, -1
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
    rest = v.data
    while rest.any():
        column_sums = _with_data(v, rest).sum(axis=0)
        if not np.isfinite(column_sums).all():
            return result + np.inf
        unit = np.ldexp(1.0, np.maximum(np.frexp(column_sums)[1] - 62, -1074))
        digits = (rest / unit[v.indices]).astype(np.int64)
        rest = rest - digits * unit[v.indices]
        rest[rest <= TOLERANCE * v.data] = 0
        whole = _with_data(v, digits)
        events = sparse.vstack([whole, _with_data(u, np.zeros(u.nnz, np.int64))], format="csr")
        sums = _running_sums(events, *started)
        sums -= _running_sums(events, *ended)
        rows = np.repeat(own.astype(u.indices.dtype), np.diff(u.indptr))
        sums -= whole[rows, u.indices] * (rows >= 0)
        result += _with_data(u, u.data * sums) @ unit
    return result


def _running_sums(events: sparse.csr_array, added: NDArray, read: NDArray) -> NDArray[np.int64]:
    """Add the first rows up in order of time; each later row reads its columns' sums so far."""
    order = np.argsort(np.concatenate([added, read]), kind="stable")
    entries = np.cumsum(np.diff(events.indptr)[order])
    cuts = np.flatnonzero(np.diff(entries // max(BLOCK, events.shape[1]))) + 1
    carried = np.zeros(events.shape[1], np.int64)
    readings = []
    for rows in np.split(order, cuts):
        columns = events[rows].tocsc()
        running = np.append(0, np.cumsum(columns.data))  # may wrap round: differences hold
        before = running[columns.indptr]
        columns.data = running[1:] + np.repeat(carried - before[:-1], np.diff(columns.indptr))
        carried += np.diff(before)
        readings.append(columns.tocsr()[rows >= len(added)])
    place = np.empty(len(read), np.intp)
    place[order[order >= len(added)] - len(added)] = np.arange(len(read))
    return sparse.vstack(readings, format="csr")[place].data


def _with_data(pattern: sparse.csr_array, data: NDArray) -> sparse.csr_array:
    return sparse.csr_array((data, pattern.indices, pattern.indptr), shape=pattern.shape)

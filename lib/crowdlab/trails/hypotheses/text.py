"""Texts as TF-IDF vectors, and the cosines between them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from crowdlab.trails.hypotheses.beliefs import Belief, Term
from crowdlab.trails.hypotheses.sums import pair_products

WORD = re.compile(r"\w+")


def cosines(texts: pd.Series) -> Belief:
    """The belief that equals the cosine of two campaigns' texts."""
    text, vectors = tf_idf(texts)
    distinct = np.int64(vectors.shape[0])
    # Each word sets one of 64 bits: texts with no bit in common have no word in common.
    bits = np.append(np.int64(1) << (vectors.indices & 63), 0)
    marks = np.bitwise_or.reduceat(bits, vectors.indptr[:-1])[text]

    def at(source: NDArray, target: NDArray) -> NDArray:
        result = np.zeros(len(source))
        alike = np.flatnonzero(marks.take(source) & marks.take(target))
        first, second = text.take(source[alike]), text.take(target[alike])
        pair: NDArray | slice = slice(None)
        if distinct < 0.8 * len(text):  # many repeats: score each pair of texts once
            pair, codes = pd.factorize(first * distinct + second)
            first, second = np.divmod(codes, distinct)
        result[alike] = pair_products(vectors, vectors, first, second)[pair]
        return result

    return Belief(at, lambda: [Term(rows := vectors[text], rows)])


def tf_idf(texts: pd.Series) -> tuple[NDArray[np.int32], sparse.csr_array]:
    """Number the distinct texts, and give each a vector of length 1 (0 if it has no words).

    A word's weight is count * ln((D + 1) / (df + 1)), where df of the D texts contain it.

    >>> text, vectors = tf_idf(pd.Series(["Vote now", "vote, VOTE!", "Vote now", None]))
    >>> text, vectors.toarray().round(2)
    (array([0, 1, 0, 2], dtype=int32), array([[0.4 , 0.92], [1.  , 0.  ], [0.  , 0.  ]]))
    """
    text, distinct = pd.factorize(texts.astype("str").fillna(""))
    vectors = _word_counts(distinct)
    lengths = np.diff(vectors.indptr)
    containing = np.bincount(
        vectors.indices, np.repeat(np.bincount(text), lengths), vectors.shape[1]
    )
    vectors.data *= np.log((len(text) + 1) / (containing + 1))[vectors.indices]
    vectors.eliminate_zeros()
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    return text.astype(np.int32), vectors


def _word_counts(texts: pd.Index) -> sparse.csr_array:
    """Split at spaces in Arrow, so that the pattern sees each distinct piece only once."""
    split = pc.ascii_split_whitespace(pa.chunked_array(pd.Series(texts))).combine_chunks()
    pieces = split.flatten().dictionary_encode()
    words = [WORD.findall(piece.lower()) for piece in pieces.dictionary.to_pylist()]
    codes = pd.factorize(np.array([word for piece in words for word in piece], dtype=object))[0]
    in_texts = _tally(pieces.indices.to_numpy(), split.value_lengths().to_numpy())
    in_pieces = _tally(codes, np.array([len(piece) for piece in words]))
    return (in_texts @ in_pieces).tocsc().tocsr()  # the quickest way to sort each row


def _tally(codes: NDArray, lengths: NDArray) -> sparse.csr_array:
    row_starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    shape = (len(lengths), codes.max(initial=0) + 1)
    return sparse.csr_array((np.ones(len(codes)), codes.astype(np.int32), row_starts), shape)

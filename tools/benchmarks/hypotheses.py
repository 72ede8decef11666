"""The paper's hypotheses at ten values of K, against pytrails.

Both sides start from the same counts and campaign table. pytrails takes its pseudo counts as a
sparse matrix, so its time includes building one: vectorised, and on the overlapping pairs only.
``uniform`` and ``after`` would take it 80 GB and 40 GB, and are left out of the comparison.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from pytrails.hyptrails import MarkovChain
from scipy import sparse

from benchmarks.harness import Job, Peer, benchmark
from crowdlab import simulate, trails

K = [0, *10.0 ** np.arange(9)]
SEED = 1611
VALUES = ("payment", "pay_per_hour", "positions")
CUTS = dict(zip(VALUES, [(0.15, 0.3), (2.4, 6), (30, 90)], strict=True))
LABELS = {"category": 0.1, "employer": 0.01}
WITH_PEER = ("small", "paper")


def quickness(campaigns):
    return 1 - campaigns["minutes"] / campaigns["minutes"].max()


FACTORS = {
    "overlap": 1,
    **{name: trails.same(name, otherwise=other) for name, other in LABELS.items()},
    "both": trails.same_both("category", "employer", both=1, either=0.025, neither=0.0046825),
    **{f"{name} frequency": trails.frequency(name) for name in LABELS},
    **{name: trails.prefer(name) for name in VALUES},
    **{f"{name} classes": trails.classes(name, cuts=CUTS[name]) for name in VALUES},
    "time": trails.prefer(quickness),
    **{name: trails.similar(name) for name in ("title", "description")},
}
SPARSE = {name: trails.overlap() * factor for name, factor in FACTORS.items()}
ALL = {"uniform": trails.uniform(), "after": trails.after(), **SPARSE}


@Memory(Path(__file__).parents[2] / "_build", verbose=0).cache
def simulated(campaigns, seed):
    market = simulate.marketplace(campaigns, seed=seed)
    return market.log, market.campaigns


def market(size):
    """A log and its campaigns. Ten times the paper is ten such markets, one after another."""
    log, campaigns = simulated(2_000 if size == "small" else 81_544, SEED)
    if size != "10x":
        return log, campaigns
    span, step = campaigns["end"].max() - campaigns["start"].min(), len(campaigns)

    def shifted(table, n):
        table = table.copy()
        for name in table.columns.intersection(["worker", "campaign", "employer"]):
            table[name] += n * step
        for name in table.columns.intersection(["time", "start", "end"]):
            table[name] += n * span
        for name in table.columns.intersection(["title", "description"]):
            table[name] += f" edition{n}"  # so that no text is a repeat
        return table

    tables = ([shifted(table, n) for n in range(10)] for table in (log, campaigns))
    return tuple(pd.concat(parts, ignore_index=True) for parts in tables)


def in_words(data):
    return f"{len(data.campaigns):,} campaigns, {data.transitions:,} transitions"


def overlapping_pairs(campaigns):
    """Each campaign with those that start while it is open, and the same pairs reversed."""
    start, end = (campaigns[name].astype("int64").to_numpy() for name in ("start", "end"))
    order = np.argsort(start).astype(np.int32)
    start, end = start[order], end[order]
    later = np.searchsorted(start, end, side="right") - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)
    cells = (np.ones(len(first)), (order[first], order[second]))
    half = sparse.csr_matrix(cells, shape=(len(order),) * 2)
    return half + half.T


def cosines(texts, i, j):
    """Cosines at sorted pairs, by a sparse product for each hundred rows and their partners."""
    words = pd.Series([re.findall(r"\w+", text.lower()) for text in texts]).explode().dropna()
    counts = sparse.csr_array((np.ones(len(words)), (words.index, pd.factorize(words)[0])))
    vectors = counts * np.log((len(texts) + 1) / (np.bincount(counts.indices) + 1))
    vectors = (vectors / np.sqrt((vectors**2).sum(axis=1))[:, None]).tocsr()
    firsts = np.arange(0, len(texts), 100)
    cuts, parts = np.searchsorted(i, firsts[1:]), []
    for first, rows, columns in zip(firsts, np.split(i, cuts), np.split(j, cuts), strict=True):
        place, partners = pd.factorize(columns)
        block = vectors[partners] @ vectors[first : first + 100].T
        parts.append(block.toarray()[place, rows - first])
    return np.concatenate(parts)


def weights(name, campaigns, i, j):
    """The beliefs at the pairs (i, j), straight from the paper's equations."""

    def equal(label):
        codes = pd.factorize(campaigns[label])[0]
        return codes[i] == codes[j]

    column, _, kind = name.partition(" ")
    if name == "overlap":
        return np.ones(len(i))
    if name in LABELS:
        return np.where(equal(name), 1, LABELS[name])
    if name == "both":
        return np.array([0.0046825, 0.025, 1])[equal("category") * 1 + equal("employer")]
    if name in ("title", "description"):
        return cosines(campaigns[name], i, j)
    values = quickness(campaigns) if name == "time" else campaigns[column]
    if kind == "frequency":
        values = values.map(values.value_counts())
    elif kind == "classes":
        values = 1 + sum(values > cut for cut in CUTS[column])
    return values.to_numpy(dtype=float)[j]


def with_pytrails(data, names):
    counts, pairs = sparse.csr_matrix(data.counts), overlapping_pairs(data.campaigns)
    i, j = pairs.tocoo().coords
    columns = []
    for name in names:
        values = weights(name, data.campaigns, i, j)
        totals = np.bincount(i, values)
        belief = pairs.copy()
        belief.data = values / np.where(totals > 0, totals, 1)[i]
        columns.append([MarkovChain.marginal_likelihood(counts, k * belief) for k in K])
    return np.transpose(columns)


def against_pytrails(log, campaigns, names, speedup):
    data = trails.Trails.from_log(log, campaigns)
    peer = Peer(
        "pytrails",
        agrees=lambda ours, theirs: np.allclose(ours.log_evidence, theirs, rtol=1e-8, atol=0),
        run=lambda: with_pytrails(data, names),
        speedup=speedup if len(campaigns) > 80_000 else None,
    )
    hypotheses = {name: SPARSE[name] for name in names}
    return Job(lambda: trails.evidence(data, hypotheses, K), in_words(data), peer)


@benchmark("Trails.from_log")
def from_log(size):
    log, campaigns = market(size)
    return Job(lambda: trails.Trails.from_log(log, campaigns), f"{len(log):,} rows")


@benchmark("Trails.from_log, no campaign table")
def from_log_alone(size):
    log, _ = market(size)
    return Job(lambda: trails.Trails.from_log(log), f"{len(log):,} rows")


@benchmark("Trails.from_counts")
def from_counts(size):
    data = trails.Trails.from_log(*market(size))
    counts = data.to_frame()
    return Job(
        lambda: trails.Trails.from_counts(counts, data.campaigns, repeats=False), in_words(data)
    )


@benchmark("evidence: all 17 hypotheses, from the log")
def everything(size):
    log, campaigns = market(size)
    limits = {"small": (None, None), "paper": (20, 1000), "10x": (None, 8000)}[size]
    return Job(
        lambda: trails.evidence(trails.Trails.from_log(log, campaigns), ALL, K),
        f"{len(campaigns):,} campaigns, {len(log):,} tasks",
        None,
        *limits,
    )


@benchmark("evidence: from_matrix")
def explicit(size):
    data = trails.Trails.from_log(*market(size))
    hypotheses = {"the counts": trails.from_matrix(data.counts)}
    return Job(lambda: trails.evidence(data, hypotheses, K), in_words(data))


@benchmark("evidence: the 15 hypotheses that pytrails can hold", WITH_PEER)
def in_total(size):
    return against_pytrails(*market(size), list(SPARSE), 50)


for name in SPARSE:

    @benchmark(f"evidence: {name}", WITH_PEER)
    def each(size, name=name):
        return against_pytrails(*market(size), [name], 20)


@benchmark("evidence: payment, 1 campaign in 1,000 never ends", WITH_PEER)
def long_running(size):
    log, campaigns = market(size)
    campaigns.loc[::1000, "end"] = campaigns["end"].max()
    return against_pytrails(log, campaigns, ["payment"], 20)


@benchmark("evidence: category and employer, one employer posts 2 in 3", WITH_PEER)
def dominant_employer(size):
    log, campaigns = market(size)
    campaigns.loc[campaigns.index % 3 > 0, "employer"] = -1
    return against_pytrails(log, campaigns, ["both"], 20)


@benchmark("evidence: description, 150 words each", WITH_PEER)
def long_texts(size):
    log, campaigns = market(size)
    texts = campaigns["description"]
    more = [texts.sample(frac=1, random_state=n).to_numpy() for n in range(4)]
    campaigns["description"] = texts.str.cat(more, sep=" ")
    return against_pytrails(log, campaigns, ["description"], 20)


@benchmark("evidence: description, 1,000 texts repeated", WITH_PEER)
def repeated_texts(size):
    log, campaigns = market(size)
    texts = campaigns["description"].head(1000)
    campaigns["description"] = texts.sample(len(campaigns), replace=True, random_state=0).array
    return against_pytrails(log, campaigns, ["description"], 20)


@benchmark("evidence: description, table in no order", WITH_PEER)
def shuffled(size):
    log, campaigns = market(size)
    return against_pytrails(log, campaigns.sample(frac=1, random_state=0), ["description"], 20)


@benchmark("propose")
def propose(size):
    campaigns = market(size)[1]
    return Job(lambda: trails.propose(campaigns), f"{len(campaigns):,} campaigns")

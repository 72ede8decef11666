"""Exact availability: what each worker could have chosen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdlab._progress import progress
from crowdlab._result import Result
from crowdlab.trails._work import in_parallel, sort_with_order
from crowdlab.trails.hypotheses.beliefs import Belief, refuse_overflow
from crowdlab.trails.transitions import Choices, Trails, require_transitions

PAIRS_AT_A_TIME = 2**16


class Batch(NamedTuple):
    """Some choices and their alternatives; each choice takes up ``sizes`` consecutive pairs."""

    choices: NDArray  # positions in Trails.choices
    sizes: NDArray
    chosen: NDArray  # the pair that each choice went to
    source: NDArray
    target: NDArray
    time: NDArray

    def beliefs(self, belief: Belief) -> NDArray[np.float64]:
        """The raw belief in each pair."""
        values = belief.at_time(self.source, self.target, self.time)
        refuse_overflow(values.sum())
        return values


@dataclass(frozen=True, repr=False, eq=False)
class ChoiceSets(Result):
    """For each transition: how many campaigns were on offer, and was the chosen one open?"""

    data: Trails
    sizes: NDArray[np.int64]
    early: NDArray[np.bool_]
    late: NDArray[np.bool_]

    @property
    def inside(self) -> NDArray[np.bool_]:
        """Which transitions went to a campaign in their choice set."""
        return ~(self.early | self.late)

    @property
    def outside(self) -> int:
        """The number of transitions that did not, and so cannot be scored."""
        return int(np.count_nonzero(~self.inside))

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of picking at random, over the choices inside their sets."""
        return -float(np.log(self.sizes[self.inside]).sum())

    @property
    def note(self) -> str:
        """A sentence on the choices that cannot be scored, if there are any."""
        note = f"Choices left out as their campaign was not open: {self.outside:,}."
        return note if self.outside else ""

    def to_frame(self) -> pd.DataFrame:
        """A row per transition, indexed by its position in the log."""
        columns = {"alternatives": self.sizes, "early": self.early, "late": self.late}
        return pd.DataFrame(columns, pd.Index(self.data.choices.row, name="row")).sort_index()

    def summary(self) -> pd.DataFrame:
        """How many choices fall inside and outside their sets."""
        counts = {"inside": self.inside.sum(), "before the start": self.early.sum()}
        counts |= {"after the end": self.late.sum(), "mean set size": self.sizes.mean()}
        return pd.DataFrame(counts, index=["choices"])

    def batches(self, limit: float = np.inf, seed: int | None = 0) -> Iterator[Batch]:
        """Go through the choices inside their sets, in order of time.

        A set of more than ``limit`` campaigns is dealt at random into hands of about that many
        at most, and the hand with the chosen campaign is kept. As the deal ignores the choice,
        a conditional logit holds within the hand, with the same coefficients.
        """
        choices, steps, (start, end) = self.data.choices, self.data.steps, self.data.intervals
        assert steps is not None
        hands = np.ceil(self.sizes / limit).clip(1).astype(np.intp)
        if not self.data.repeats:
            done = pd.Index(steps.worker * np.int64(len(start)) + steps.campaign)
            done.get_indexer(done[:1])  # builds its hash table before the threads share it

        def deal(plan: tuple[NDArray, NDArray]) -> Batch:
            part, candidates = plan
            part = part[sort_with_order(choices.source[part])[1]]
            worker, source, chosen, time, _ = Choices(*(field[part] for field in choices))
            held = pd.Index(candidates).get_indexer(chosen)
            owner, cards = _deal(held, hands[part], len(candidates))
            target, moment = candidates.take(cards), time.take(owner)
            offered = (start.take(target) <= moment) & (moment <= end.take(target))
            if not self.data.repeats:
                keys = worker * np.int64(len(start))
                step = done.get_indexer(keys.take(owner) + target)  # -1 if never done
                offered &= (step < 0) | (step >= done.get_indexer(keys + chosen).take(owner))
            kept = np.flatnonzero(offered)
            owner, target = owner.take(kept), target.take(kept)
            picked = np.flatnonzero(target == chosen.take(owner))
            pairs = source.astype(np.intp).take(owner), target, time.take(owner)
            return Batch(part, np.bincount(owner), picked, *pairs)

        return in_parallel(deal, self._with_candidates(self.sizes / hands, seed))

    def _with_candidates(
        self, work: NDArray, seed: int | None
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Runs of choices, each with the campaigns open at some time during it, shuffled."""
        time, (start, end) = self.data.choices.time, self.data.intervals
        order = np.flatnonzero(self.inside)
        if not order.size:
            raise ValueError(
                "No choice went to a campaign that was open at the time. Check that the log "
                "and the campaigns' start and end use the same time zone."
            )
        order = order[np.argsort(time[order], kind="stable")]
        by_start = self.data.by_start
        started = np.searchsorted(start[by_start], time[order], side="right")
        # A run is also cut as campaigns start, lest most of its candidates be closed.
        run = (np.cumsum(work[order]) + 256 * started) // PAIRS_AT_A_TIME
        cuts = np.flatnonzero(np.diff(run)) + 1
        rng, candidates, added = np.random.default_rng(seed), by_start[:0], 0
        parts = zip(np.split(order, cuts), started[np.append(cuts, 0) - 1], strict=True)
        for part, posted in progress(parts, "Choice sets", len(cuts) + 1):
            candidates, added = np.concatenate([candidates, by_start[added:posted]]), posted
            candidates = rng.permutation(candidates[end[candidates] >= time[part[0]]])
            yield part, candidates


def choice_sets(data: Trails) -> ChoiceSets:
    """Find what was on offer at each transition, and the choices that fall outside it.

    The choice set at time t holds the campaigns with ``start <= t <= end`` that the worker
    has not done before. If the trails allow repeats, it holds those done before as well.

    >>> from crowdlab.trails import example
    >>> log = pd.DataFrame({"worker": "w", "campaign": list("abc"), "time": [0, 3, 6]})
    >>> choice_sets(Trails.from_log(log, example().campaigns)).to_frame()
         alternatives  early   late
    row
    1               2  False  False
    2               0  False   True
    """
    choices, steps = require_transitions(data).choices, data.steps
    assert steps is not None
    start, end = data.intervals
    moments, moment = np.unique(steps.time, return_inverse=True)
    opens, closes = np.searchsorted(moments, start), np.searchsorted(moments, end, "right")
    sizes = _coverage(opens, closes, len(moments))[moment]
    if not data.repeats:  # a step takes its campaign from the worker's later sets
        trail = steps.worker * np.int64(len(moments))
        first, last = (
            np.searchsorted(trail + moment, trail + bound[steps.campaign])
            for bound in (opens, closes)
        )
        sizes -= _coverage(np.maximum(first, np.arange(len(first)) + 1), last, len(first))
    sizes = sizes[1:][steps.worker[1:] == steps.worker[:-1]]
    early, late = choices.time < start[choices.target], choices.time > end[choices.target]
    return ChoiceSets(data, sizes, early, late)


def _coverage(first: NDArray, last: NDArray, size: int) -> NDArray[np.int64]:
    """How many of the ranges ``first[n]:last[n]`` cover each position."""
    first = np.minimum(first, last)
    changes = np.bincount(first, minlength=size + 1) - np.bincount(last, minlength=size + 1)
    return np.cumsum(changes)[:size]


def _deal(held: NDArray, hands: NDArray, cards: int) -> tuple[NDArray, NDArray]:
    """Deal ``range(cards)`` round each number of hands; list the hand that has ``held``."""
    first = held % hands
    counts = -((first - cards) // hands)
    owner = np.repeat(np.arange(len(held)), counts)
    origin = first - (np.cumsum(counts) - counts) * hands
    return owner, origin.take(owner) + np.arange(len(owner)) * hands.take(owner)

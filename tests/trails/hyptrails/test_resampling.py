"""Resampling and splitting workers."""

import numpy as np
import pandas as pd
import pytest

from crowdlab import trails

CAMPAIGNS = pd.DataFrame({"campaign": range(6), "kind": list("aabbbc"), "pay": range(1, 7)})
HYPOTHESES = {"kind": trails.same("kind"), "pay": trails.prefer("pay")}


def random_log(workers, rows):
    log = pd.DataFrame(np.random.default_rng(0).integers([workers, 6], size=(rows, 2)))
    return log.set_axis(["worker", "campaign"], axis=1).assign(time=range(rows))


@pytest.mark.parametrize("repeats", [False, True])
def test_a_worker_contributes_what_the_evidence_loses_without_them(repeats):
    log = random_log(2, 60)

    def evidence(rows):
        data = trails.Trails.from_log(rows, CAMPAIGNS, repeats=repeats)
        return trails.evidence(data, HYPOTHESES, k=20).log_evidence[0]

    # With two workers, a resample is the data itself, or has one of them in place of the other.
    swap = evidence(log[log.worker == 0]) - evidence(log[log.worker == 1])
    expected = np.sort([evidence(log) + sign * swap for sign in (-1, 0, 1)], axis=0)
    data = trails.Trails.from_log(log, CAMPAIGNS, repeats=repeats)
    drawn = trails.resample_workers(data, HYPOTHESES, k=20, resamples=50).log_evidence
    assert np.sort(drawn.drop_duplicates(), axis=0) == pytest.approx(expected)


def test_a_decisive_factor_that_rests_on_one_worker_often_fails():
    trail_of = {0: [0, 1] * 100} | dict.fromkeys(range(1, 30), [0, 5])
    log = pd.Series(trail_of).explode().rename_axis("worker").reset_index(name="campaign")
    data = trails.Trails.from_log(log.assign(time=log.index), CAMPAIGNS, repeats=True)
    hypotheses = {"kind": trails.same("kind", otherwise=0.2), "pay": trails.prefer("pay")}
    result = trails.resample_workers(data, hypotheses, k=1e6)
    factor, low, high = result.relative_to("pay").loc["kind"]
    assert low < 0 < 100 < factor < high
    assert result.holds == pytest.approx(1 - (29 / 30) ** 30, abs=0.05)
    assert result.to_frame().loc["kind"].tolist() == [1, result.holds, result.holds]


def test_split_keeps_each_worker_whole_and_loses_nothing():
    log = random_log(20, 200)
    data = trails.Trails.from_log(log, CAMPAIGNS)
    first, second = trails.split_workers(data, held_out=0.25)
    workers = [set(log.worker[part.steps.row]) for part in (first, second)]
    assert [len(w) for w in workers] == [15, 5]
    assert not workers[0] & workers[1]
    assert (first.counts + second.counts != data.counts).nnz == 0
    direct = trails.Trails.from_log(log[log.worker.isin(workers[1])], CAMPAIGNS)
    assert second.to_frame().equals(direct.to_frame())


def test_refusals_name_the_cause():
    alone, data = (trails.Trails.from_log(random_log(n, 20), CAMPAIGNS) for n in (1, 3))
    for call, cause in [
        (lambda: trails.split_workers(alone), "at least two"),
        (lambda: trails.split_workers(data, held_out=20), "between 0 and 1"),
        (lambda: trails.resample_workers(alone, HYPOTHESES, k=1), "at least two"),
        (lambda: trails.resample_workers(data, HYPOTHESES, k=[1, 2]), "one value"),
        (lambda: trails.resample_workers(data, HYPOTHESES, k=1, resamples=0), "resamples"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()

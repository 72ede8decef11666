"""Exact choice sets, the conditional logit against statsmodels, groups and resampling."""

import numpy as np

from benchmarks.harness import Job, Peer, benchmark
from benchmarks.hypotheses import market
from crowdlab import trails

K = [0, *10.0 ** np.arange(9)]
PEER_TASKS = 1_000  # statsmodels needs about half a minute for these
FEATURES = {
    "category": trails.same("category"),
    "employer": trails.same("employer"),
    "description": trails.similar("description"),
    "payment": trails.prefer(lambda c: np.log(100 * c.payment)),
}
BELIEFS = {
    "uniform": trails.uniform(),
    "employer": trails.same("employer", otherwise=0.05),
    "payment": trails.prefer("payment"),
}
HYPOTHESES = {name: trails.overlap() * belief for name, belief in BELIEFS.items()}


def market_trails(size):
    data = trails.Trails.from_log(*market(size))
    return data, f"{data.transitions:,} choices, {len(data.campaigns):,} campaigns"


def long_table(data):
    """What statsmodels needs: for each alternative its outcome, features and choice."""
    beliefs = [feature.bind(data) for feature in FEATURES.values()]
    outcomes, features, choices = [], [], []
    for batch in trails.choice_sets(data).batches():
        outcomes.append(np.bincount(batch.chosen, minlength=len(batch.target)))
        features.append(np.column_stack([batch.beliefs(belief) for belief in beliefs]))
        choices.append(batch.choices.repeat(batch.sizes))
    return map(np.concatenate, (outcomes, features, choices))


@benchmark("choice_model, against statsmodels", sizes=["small"])
def against_statsmodels(size):
    """Our time includes finding the sets and the features; statsmodels is handed them."""
    from statsmodels.discrete.conditional_models import ConditionalLogit

    log, campaigns = market(size)
    data = trails.Trails.from_log(log.iloc[len(log) // 2 :].head(PEER_TASKS), campaigns)
    outcome, features, choice = long_table(data)
    peer = Peer(
        "statsmodels' ConditionalLogit",
        # Its default, BFGS, stops a little short of the top.
        agrees=lambda ours, theirs: (
            -1e-6 < ours.log_likelihood - theirs.llf < 0.05
            and np.allclose(ours.coefficients, theirs.params, atol=0.3 * theirs.bse)
        ),
        run=lambda: ConditionalLogit(outcome, features, groups=choice).fit(disp=False),
        speedup=50,
    )
    return Job(
        lambda: trails.choice_model(data, FEATURES),
        f"{data.transitions:,} choices, {len(outcome):,} alternatives, 4 features",
        peer,
    )


@benchmark("choice_model")
def choice_model(size):
    data, words = market_trails(size)
    limits = {"max_seconds": 60, "max_megabytes": 4000} if size == "paper" else {}
    return Job(lambda: trails.choice_model(data, FEATURES), f"{words}, 4 features", **limits)


@benchmark("ChoiceModel.score")
def score(size):
    data, words = market_trails(size)
    fit = trails.choice_model(data, FEATURES)
    return Job(lambda: fit.score(data), f"{words}, 4 features")


@benchmark("choice_sets")
def choice_sets(size):
    data, words = market_trails(size)
    return Job(lambda: trails.choice_sets(data), words)


@benchmark("exact_evidence")
def exact_evidence(size):
    data, words = market_trails(size)
    return Job(lambda: trails.exact_evidence(data, BELIEFS, K), f"{words}, 3 hypotheses")


@benchmark("newest, started_together, higher")
def kernels(size):
    data, words = market_trails(size)
    beliefs = [trails.newest("12h"), trails.started_together("12h"), trails.higher("payment")]
    hypotheses = {str(belief): trails.overlap() * belief for belief in beliefs}
    return Job(lambda: trails.evidence(data, hypotheses, K), words)


@benchmark("evidence_by_group")
def evidence_by_group(size):
    log, campaigns = market(size)
    data, groups = trails.Trails.from_log(log, campaigns), log["worker"] % 3
    hypotheses = {"apart": dict(enumerate(HYPOTHESES.values()))}
    return Job(
        lambda: trails.evidence_by_group(data, groups, hypotheses, K),
        f"{data.transitions:,} choices, 3 groups",
    )


@benchmark("split_workers, resample_workers")
def resampling(size):
    data, words = market_trails(size)
    return Job(
        lambda: trails.resample_workers(trails.split_workers(data)[1], HYPOTHESES, 1e6),
        f"{words}, 1,000 resamples",
    )

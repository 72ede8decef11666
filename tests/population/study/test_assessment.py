import math

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

from crowdlab import population, simulate
from crowdlab.population.pairs.decay import turnover_between_occasions
from crowdlab.population.study.assessment import _open_model
from crowdlab.population.study.assumptions import propensity_check

DESIGN = {"days": 180, "pool": 3000, "interval": "1h", "lock": None}


def survey(seed=0, half_life=math.inf, spread=0, **changes):
    return simulate.survey(seed, half_life=half_life, spread=spread, **DESIGN | changes)


def waves(*days, **changes):
    """A study that ran only on these days, with one answer a worker in any two days."""
    log = survey(days=max(days) + 1, interval="2min", lock="2D", **changes).log
    return log[(log.time - log.time.min()).dt.days.isin(days)]


def findings(result):
    return result.checks["finding"].tolist()


def test_closed_and_equal_gives_an_estimate_and_no_floor():
    results = [population.assess(survey(seed).log) for seed in range(8)]
    right = [result for result in results if findings(result) == ["yes", "no", "no sign"]]
    assert len(right) >= 5  # each check raises a false alarm one time in forty
    assert {(result.lead.method, result.is_floor) for result in right} == {("Chao", False)}
    assert [result.lead.size for result in results] == pytest.approx([3000] * 8, rel=0.1)


def test_closed_and_unequal_gives_a_floor():
    result = population.assess(survey(spread=1).log)
    assert result.is_floor
    assert result.lead.size < 3000
    assert "at least" in result.answer
    assert result.answer in result.methods


def test_turnover_brings_the_open_model_and_no_floor():
    result = population.assess(survey(half_life=90).log)
    assert findings(result) == ["yes", "yes", "no sign"]
    assert (result.lead.method, result.is_floor) == ("Jolly-Seber", False)
    assert result.turnover.half_life == pytest.approx(90, rel=0.25)
    assert result.open_model.present["estimate"].median() == pytest.approx(3000, rel=0.1)
    assert "at least" not in result.answer.lower()


def test_turnover_and_unequal_propensities_bring_classes():
    result = population.assess(survey(half_life=90, spread=1).log, period="30D")
    assert findings(result) == ["yes", "yes", "yes"]
    assert "classes" in result.lead.method
    assert not result.is_floor


def test_no_sign_of_turnover_in_a_small_log_does_not_make_a_floor():
    result = population.assess(survey(spread=1.5, interval="8h").log)
    assert findings(result) == ["yes", "cannot tell", "yes"]
    assert not result.is_floor


def test_a_lock_does_not_inflate_the_estimate():
    log = survey(lock="30D").log
    naive = population.chao(population.Captures.from_log(log, "30D").frequencies())
    result = population.assess(log)
    assert naive.low > 3000
    assert result.lead.low < 3000 < result.lead.high
    assert "skipped" in result.methods


def test_nor_does_a_lock_that_spans_several_waves():
    log = survey(lock="30D", pool=6000).log
    weekly = log.assign(time=log.time.dt.floor("7D"))
    result = population.assess(weekly)
    assert "skipped" in result.methods
    assert result.lead.size == pytest.approx(6000, rel=0.15)


def test_two_unequal_waves_give_lincolns_estimate():
    log = waves(0, 30, 31)
    early = log.time < log.time.min() + pd.Timedelta("10D")
    one, two = set(log.worker[early]), set(log.worker[~early])
    result = population.assess(log)
    assert result.lead.size == pytest.approx(len(one) * len(two) / len(one & two))
    assert findings(result) == ["yes", "cannot tell", "cannot tell"]


def test_waves_at_uneven_dates_show_their_turnover():
    result = population.assess(waves(0, 10, 45, 60, half_life=30))
    assert result.captures.caught[result.captures.caught > 0].tolist() == [720] * 4
    assert result.turnover.low < 30 < result.turnover.high
    assert result.lead.method == "Jolly-Seber"


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda log: log.head(1), {}, "one wave"),
        (
            lambda log: log.assign(time=log.time.min() + log.index * pd.Timedelta("30s")),
            {},
            "one wave",
        ),
        (lambda log: log.drop_duplicates("worker"), {}, "Nobody came back"),
        (lambda log: log.iloc[::30], {}, "Only"),
        (lambda log: log, {"may_return": False}, "kept earlier participants out"),
    ],
)
def test_logs_that_support_no_estimate_say_why(change, options, reason):
    result = population.assess(change(survey().log), **options)
    assert result.lead is None
    assert reason in result.answer
    with pytest.raises(ValueError, match="without an estimate"):
        result.shares("country")


def test_a_log_hardly_longer_than_its_lock_says_so():
    log = survey(days=45, lock="30D", interval="15min").log
    assert "too short for its lock" in population.assess(log).answer


@pytest.mark.parametrize(("replaced", "turnover"), [(0, "no"), (100, "yes")])
def test_a_panel_in_which_everybody_answers(replaced, turnover):
    wave, place = np.divmod(np.arange(800), 200)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(10 * wave, "D")
    result = population.assess(pd.DataFrame({"worker": place + replaced * wave, "time": time}))
    assert findings(result)[1] == turnover
    assert result.lead.size == pytest.approx(200 + 3 * replaced, abs=2)


def test_a_stray_date_or_a_tiny_period_is_refused():
    log = survey().log
    with pytest.raises(ValueError, match="longer period"):
        population.assess(log, period="1s")
    with pytest.raises(ValueError, match="stray date"):
        population.assess(log.assign(time=log.time.mask(log.index == 5, "1970-01-01")))


def test_shares_pool_small_groups_and_never_show_ids():
    log = survey().log
    town = log.country.mask(log.worker < 9, "Tiny")
    result = population.assess(log.assign(town=town, street=log.worker.clip(lower=2800)))
    shares = result.shares("town")
    assert set(shares.to_frame().index) == {"US", "IN", "other"}
    assert f"without {log.worker[log.worker < 9].nunique()} in small groups" in shares.title
    assert set(result.shares("street").to_frame().index) == {"2800", "smaller groups"}
    with pytest.raises(ValueError, match="two groups"):
        result.shares("worker")


def test_the_propensity_check_is_mantel_and_haenszels():
    log = survey(spread=0.5).log
    day = (log.time - log.time.min()).dt.days // 30
    first, last = (day.groupby(log.worker).transform(end) for end in ("min", "max"))
    rows = pd.DataFrame(
        {"worker": log.worker, "day": day, "old": first < day, "back": last > day}
    )
    middle = rows.drop_duplicates().query("0 < day < 5")
    tables = [pd.crosstab(part.old, part.back).to_numpy() for _, part in middle.groupby("day")]
    z = math.sqrt(StratifiedTable(tables).test_null_odds().statistic)
    assert f"z = {z:.1f}" in propensity_check(population.Captures.from_log(log))[1]


def test_the_half_life_interval_covers_although_propensities_differ():
    dates = pd.date_range("2024-01-01", periods=6, freq="30D")
    covered = []
    for seed in range(60):
        log = survey(seed, half_life=120, spread=1, pool=1000, interval="3h").log
        fit = turnover_between_occasions(population.Captures.from_log(log), dates)
        covered.append(fit.low < 120 < fit.high)
    assert np.mean(covered) >= 0.87


@pytest.mark.parametrize("days", [-365, 365, 3000])
def test_a_mistyped_year_does_not_make_a_wave(days):
    log = survey().log
    result = population.assess(
        log.assign(time=log.time.mask(log.index == 5, log.time + pd.Timedelta(days=days)))
    )
    clean = population.assess(log)
    assert findings(result) == findings(clean)
    assert result.lead.size == pytest.approx(clean.lead.size, rel=0.01)
    assert "far from the rest (1)" in result.methods
    assert "far from the rest" not in clean.methods


def test_daily_rounds_need_their_period_and_are_told_so():
    log = survey(days=4, interval="5min").log
    assert "as the period" in population.assess(log).answer
    assert population.assess(log, "1D").lead.size == pytest.approx(3000, rel=0.2)


def test_the_open_model_is_the_finite_one_with_the_lowest_aic():
    regulars = simulate.histories(200, [1, 0, 0, 0, 0, 0], survival=1, capture=0.6)
    once = pd.Series(300, [format(1 << t, "06b") for t in range(6)])
    workers = pd.concat([regulars.to_frame()["workers"], once])
    captures = population.Captures.from_histories(workers)
    fits = [
        population.jolly_seber(captures, capture=capture, entry=entry, classes=classes)
        for classes in (1, 2)
        for capture, entry in [("constant", "time"), ("time", "constant")]
    ]
    fits.sort(key=lambda fit: fit.aic)
    assert math.isinf(fits[0].size)
    best = next(fit for fit in fits if math.isfinite(fit.size))
    assert _open_model(captures, classes=2)[1].title == best.title

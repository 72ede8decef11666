import math

import numpy as np
import pandas as pd
import pytest

from crowdlab import population, simulate

DESIGN = {"days": 400, "pool": 3000, "interval": "30min", "lock": None, "spread": 0}


def first_days(log, days):
    return log[log.time < log.time.min() + pd.Timedelta(days=days)]


@pytest.fixture(scope="module")
def pilot():
    return first_days(simulate.survey(0, **DESIGN, half_life=100).log, 100)


@pytest.fixture(scope="module")
def ahead(pilot):
    return population.forecast(pilot)


def test_a_closed_equal_pool_follows_the_coupon_collector():
    log = simulate.survey(0, **DESIGN | {"days": 60}, half_life=math.inf).log
    result = population.forecast(log)
    exact = (3000 - result.observed) * (1 - (1 - 1 / 3000) ** 2880)
    point = result.after(2880)
    assert point.low < exact < point.high
    assert point.new == pytest.approx(exact, rel=0.15)
    assert point.days == pytest.approx(60, rel=0.01)


def test_with_turnover_the_flow_settles_where_arrivals_put_it(ahead):
    leaving, answering = math.log(2) / 100, 48 / 3000
    flow = (ahead.after(14_000).new - ahead.after(10_000).new) / 4000
    assert flow == pytest.approx(leaving / (leaving + answering), rel=0.15)


def test_a_lock_does_not_mislead_it():
    log = simulate.survey(0, days=360, pool=30_000, spread=2, interval="1h").log
    so_far = first_days(log, 120)
    actual = log.worker.nunique() - so_far.worker.nunique()
    point = population.forecast(so_far).after(len(log) - len(so_far))
    assert point.low < actual < point.high
    assert point.new == pytest.approx(actual, rel=0.15)


def test_a_faster_pace_brings_fewer_new_workers_for_each_answer():
    fast = simulate.survey(0, **DESIGN | {"days": 230, "interval": "10min"}, half_life=100).log
    before = first_days(fast, 200)
    slow, after = before.iloc[::6], fast.iloc[len(before) :]
    actual = after.worker[~after.worker.isin(slow.worker)].nunique()
    hurried = population.forecast(slow, per_day=144).after(len(after))
    assert hurried.new == pytest.approx(actual, rel=0.12)
    assert population.forecast(slow).after(len(after)).new > 1.2 * hurried.new


@pytest.mark.parametrize("waves", [2, 3])
def test_a_study_in_waves_goes_on_in_waves(waves):
    wave, worker = np.nonzero(np.random.default_rng(0).random((waves, 5000)) < 0.3)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(30 * wave, "D")
    result = population.forecast(pd.DataFrame({"worker": worker, "time": time}))
    point = result.after(len(worker))
    # So few waves cannot rule out turnover or unequal propensities, and either would bring
    # more workers: this closed, equal pool should lie near the bottom of the interval.
    assert point.low == pytest.approx((5000 - result.observed) * (1 - 0.7**waves), rel=0.15)
    assert point.days == pytest.approx(30 * waves)


def test_a_few_early_trial_answers_do_not_make_waves(pilot):
    trials = pilot.head(5).assign(
        time=pilot.time.min() - pd.to_timedelta(range(40, 240, 40), "D")
    )
    assert population.forecast(pd.concat([trials, pilot])).per_day == pytest.approx(
        48, rel=0.01
    )


def test_the_curve_is_ordered_and_never_outruns_the_answers(ahead):
    curve = ahead.to_frame()
    assert (curve.iloc[0] == 0).all()
    assert (curve.diff().dropna() >= 0).all(axis=None)
    assert (np.diff(curve[["low", "new", "high", "answers"]], axis=1) >= 0).all()


def test_reach_is_the_inverse_of_after(ahead):
    reach = ahead.reach(ahead.observed + 1000)
    answers = reach.loc["further answers"]
    assert answers.low < answers.forecast < answers.high
    assert ahead.after(answers.forecast).new == pytest.approx(1000)
    assert ahead.after(answers.high).low == pytest.approx(1000)
    assert reach.loc["further days"].tolist() == pytest.approx(answers / 48, rel=0.01)


def test_the_verdict_says_how_far_it_can_be_trusted(ahead):
    assert 0 < ahead.trusted <= ahead.answered
    assert "already" in ahead.verdict(10)
    assert "within the range" in ahead.verdict(ahead.observed + 500)
    assert "beyond the range" in ahead.verdict(ahead.observed + 8000)
    assert "not expected" in ahead.verdict(10**6)
    assert np.isinf(ahead.reach(10**6)).all(axis=None)


def test_an_erratic_flow_of_newcomers_is_not_trusted(pilot):
    burst = pilot.index // 240 % 4 == 1
    erratic = pilot.assign(worker=pilot.worker.mask(burst, -pilot.index))
    assert population.forecast(erratic).trusted == 0


def test_the_order_of_rows_and_the_kind_of_id_make_no_difference(pilot, ahead):
    shuffled = pilot.sample(frac=1, random_state=0).astype({"worker": str})
    pd.testing.assert_frame_equal(population.forecast(shuffled).curve, ahead.curve)


def test_dates_without_times_in_a_file_sorted_by_worker(pilot, ahead):
    coarse = pilot.assign(time=pilot.time.dt.floor("7D")).sort_values("worker")
    point = population.forecast(coarse).after(4800)
    assert point.new == pytest.approx(ahead.after(4800).new, rel=0.15)


def test_logs_that_support_no_forecast_are_refused(pilot, ahead):
    with pytest.raises(ValueError, match="100 answers"):
        population.forecast(pilot.head(10))
    with pytest.raises(ValueError, match="come back"):
        population.forecast(pilot.drop_duplicates("worker"))
    with pytest.raises(ValueError, match="spread over time"):
        population.forecast(pilot.assign(time=pilot.time.min()))
    with pytest.raises(ValueError, match="stray date"):
        population.forecast(pilot.assign(time=pilot.time.mask(pilot.index == 5, "1970-01-01")))
    with pytest.raises(ValueError, match="per_day"):
        population.forecast(pilot, per_day=0)
    with pytest.raises(ValueError, match="covers"):
        ahead.after(10**9)


@pytest.mark.parametrize("days", [-365, 365])
def test_a_mistyped_year_does_not_slow_the_pace(days):
    log = simulate.survey(days=60, pool=2000, spread=0, interval="1h", lock=None).log
    log.loc[5, "time"] += pd.Timedelta(days=days)
    assert population.forecast(log).per_day == pytest.approx(24, rel=0.01)

"""The platforms' layouts are recognised from their headers."""

import pandas as pd
import pytest

from crowdlab import read_log


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def test_mturk_has_short_rows_two_zones_and_line_breaks(samples):
    log = read_log(samples / "mturk_batch.csv")
    assert list(log.columns[:3]) == ["worker", "time", "campaign"]
    assert (len(log), log.worker.nunique(), log.campaign.nunique()) == (4, 3, 2)
    assert (log.time.min(), log.time.max()) == (
        utc("2023-10-02 16:14"),
        utc("2023-11-28 07:14"),
    )
    assert set(log["Input.text"]) == {"two\nlines"}
    assert set(log["Reward"]) == {0.05}
    assert log.attrs["reading"] == [
        {"file": "mturk_batch.csv", "worker": "WorkerId", "time": "AcceptTime"}
        | {"campaign": "HITTypeId", "rows": 4, "skipped": 0, "repeated": 0}
    ]


def test_prolific_ids_that_look_like_numbers_are_unchanged(samples):
    log = read_log(samples / "prolific_export.csv")
    assert log.worker.tolist() == [end.rjust(24, "0") for end in ("0e1", "010", "1e1")]
    assert log.time[:2].tolist() == [utc("2024-10-25 12:27:09.179"), utc("2024-10-25 12:28")]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_qualtrics_states_its_zone_in_the_third_header_row(samples, write, gap):
    first, rest = (samples / "qualtrics_export.csv").read_text().split("\n", 1)
    log = read_log(write(f"{first}\n{gap}{rest}"), timezone="Asia/Tokyo")
    assert log.worker.tolist() == ["AWORKER01", "AWORKER01", "AWORKER02"]
    assert log.time[0] == utc("2017-07-18 14:28:09")


def test_qualtrics_with_two_header_rows_and_the_id_in_a_question(write):
    text = "StartDate,Q5\nStart Date,Type your id\n2017-07-18 08:28:09,A\n"
    log = read_log(write(text), worker="Q5", timezone="America/Denver")
    assert log.to_numpy().tolist() == [["A", utc("2017-07-18 14:28:09")]]


def test_tracker_keeps_namibia(samples):
    log = read_log(samples / "tracker_surveys.csv")
    assert log.location_country.tolist() == ["NA", "US"]
    assert log.marital_status.tolist() == ["None", "single"]
    assert log.time[0] == utc("2017-08-02 02:46:35.436")


def test_european_spreadsheet(samples):
    log = read_log(samples / "spreadsheet.csv")
    assert log.worker.tolist() == ["007", "7", "007"]
    assert log.time[1] == utc("2024-04-02 17:40")
    assert log.Pay.tolist() == [0.15, 0.15, 1.2]


@pytest.mark.parametrize(
    "header", ["WORKER,TIME", "worker_id,Timestamp", "Participant ID ,date", "User-Id,DateTime"]
)
def test_obvious_names(write, header):
    assert read_log(write(f"{header}\nA,2024-01-05\n")).worker.tolist() == ["A"]


def test_named_columns_win_and_displace_nothing(write):
    path = write("worker,time,Who,When,Job\nx,12,A,2024-01-05,J\n")
    log = read_log(path, worker="who", time="When", campaign="Job")
    assert log.iloc[0].to_dict() == {
        "worker": "A",
        "time": utc("2024-01-05"),
        "campaign": "J",
        "worker (original)": "x",
        "time (original)": 12,
    }


def test_an_unknown_layout_lists_its_columns(write):
    path = write("My study\nWho,When\nA,2024-01-05\n")
    with pytest.raises(ValueError, match=r"log.csv .* worker=.*\['Who', 'When'\]"):
        read_log(path)
    with pytest.raises(ValueError, match="no column 'Job'. Name one with campaign="):
        read_log(path, "Who", "When", "Job")

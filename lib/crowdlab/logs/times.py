"""Dates and times, however they are spelled, as instants in UTC."""

from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowdlab.logs.cells import as_text, by_value, tidy
from crowdlab.logs.numerals import to_float

FIRST_YEAR, LAST_YEAR = 1990, 2099
EXPECTED = f"a date from {FIRST_YEAR} to {LAST_YEAR} in a known spelling and time zone"

# Hours ahead of UTC. CST, IST and BST each have several meanings: `timezone` gives them one.
OFFSETS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2}
OFFSETS |= {"EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "EDT": -4, "EST": -5, "CDT": -5}
OFFSETS |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}

# The clock and its zone, with the date before it or, as on MTurk, around it.
STAMP = (
    r"^(?P<before>[^:]*?)(?:(?:[\s,_]+|T)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?\s*(?:(?P<half>[AP])\.?M\.?)?\s*"
    r"(?P<zone>(?:GMT|UTC)?\s?[+-][01]?\d(?::?[0-5]\d)?|[A-Z]{1,5})?"
    r"(?P<after>\s\d{4})?(?:\s\(.*\))?)?$"
)
FILLER = r"\b((MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|AT|OF)\b"
CLEAR_DATES = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"]
# Numbers that count time: the range in which each kind falls, its zero, and its seconds.
COUNTS = [(32_874.0, 73_051.0, 25_569, 86_400.0)]  # a spreadsheet's days
COUNTS += [(6e8 * 10**n, 4.2e9 * 10**n, 0, 10.0**-n) for n in (0, 3, 6, 9)]  # Unix time


def to_utc(cells: pd.Series, timezone: str, dayfirst: bool | None) -> pd.Series:
    """Read a column of times; what is no plausible time comes out missing.

    Times that state no zone are in `timezone`.

    >>> to_utc(pd.Series(["Mon Oct 02 09:14:00 PDT 2023", "1970-01-01"]), "UTC", None).tolist()
    [Timestamp('2023-10-02 16:14:00+0000', tz='UTC'), NaT]
    """
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        advice = "Give a name such as timezone='America/New_York'."
        raise ValueError(f"The time zone {timezone!r} is unknown. {advice}") from error
    if not pd.api.types.is_datetime64_any_dtype(cells):
        cells = _from_text(as_text(cells), zone, dayfirst)
    times = _localise(cells, zone)
    first, last = (pd.Timestamp(year, 1, 1, tz="UTC") for year in (FIRST_YEAR, LAST_YEAR + 1))
    return times.where((times >= first) & (times < last))


def _localise(times: pd.Series, zone: ZoneInfo) -> pd.Series:
    """An hour that the clocks repeat is taken the first time round."""
    if times.dt.tz is None:
        times = times.astype("datetime64[us]")
        times = times.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return times.astype("datetime64[us, UTC]")


def _from_text(text: pd.Series, zone: ZoneInfo, dayfirst: bool | None) -> pd.Series:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):  # a column that is all ISO 8601 needs no more
            pa.array(text.head(100)).cast(kind)
            return pa.array(text).cast(kind).to_pandas().set_axis(text.index)
    return by_value(text, lambda values: _from_parts(tidy(values), zone, dayfirst))


def _from_parts(text: pd.Series, zone: ZoneInfo, dayfirst: bool | None) -> pd.Series:
    """Split each stamp into date, clock and zone, of which there are few distinct ones."""
    found = pc.extract_regex(pa.chunked_array(pa.array(text.str.upper())), STAMP)
    parts = pa.Table.from_struct_array(found).to_pandas()
    dates = by_value(parts.before + parts.after, lambda values: _dates(values, dayfirst))
    hour, minute, second = (by_value(parts[name], _number) for name in parts.columns[1:4])
    hour = hour.where(parts.half == "", hour % 12 + 12 * (parts.half == "P"))
    clocks = dates + _span(3600 * hour + 60 * minute + second)
    offsets = by_value(parts.zone, lambda names: _offsets(names, zone))
    stated = _localise(clocks - _span(3600 * offsets), ZoneInfo("UTC"))
    times = stated.where(parts.zone != "", _localise(clocks, zone))

    numbers = _number(text[text.str.fullmatch(r"[0-9]+([.,][0-9]+)?")])
    for low, high, zero, seconds in COUNTS if len(numbers) else []:
        counted = numbers[numbers.between(low, high)]
        elapsed = ((counted - zero) * seconds).round(0 if zero else 6)
        times.update(
            _localise(_span(elapsed) + pd.Timestamp(0), zone if zero else ZoneInfo("UTC"))
        )
    return times


def _number(text: pd.Series) -> pd.Series:
    return to_float(text.replace("", "0").str.replace(",", "."))


def _span(seconds: pd.Series) -> pd.Series:
    return (seconds * 1e6).round().astype("timedelta64[us]")


def _offsets(names: pd.Series, zone: ZoneInfo) -> pd.Series:
    """Hours ahead of UTC for names such as PDT and +05:30."""
    seasons = [pd.Timestamp(2020, month, 1, tz=zone) for month in (1, 7)]
    own = {day.tzname(): day.utcoffset().total_seconds() / 3600 for day in seasons}
    parts = names.str.extract(r"([+-])(\d\d?):?(\d\d)?$")
    hours = parts[1].astype(float) + parts[2].astype(float).fillna(0) / 60
    return hours.where(parts[0] != "-", -hours).fillna(names.map(OFFSETS | own).astype(float))


def _dates(text: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Read distinct dates, deciding the order of day and month once for all of them."""
    words = text.str.replace(FILLER, " ", regex=True)
    for pattern, replacement in [
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
        (r"(\d)(?:ST|ND|RD|TH)\b", r"\1"),  # 2ND
        (r"\b(JAN|FEB|MAR|APR|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]+", r"\1"),
        (r"^\d\d-\d\d-\d\d$", ""),  # the year may be at either end
        (r"[\s,./-]+", " "),
    ]:
        words = words.str.replace(pattern, replacement, regex=True)

    def read(*formats: str) -> pd.Series:
        dates = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us]")
        three_parts = words.str.strip().where(words.str.fullmatch(r" ?\w+ \w+ \w+ ?"))
        for spelling in formats:
            dates = dates.fillna(pd.to_datetime(three_parts, format=spelling, errors="coerce"))
        return dates

    by_day, by_month = read("%d %m %Y", "%d %m %y"), read("%m %d %Y", "%m %d %y")
    if dayfirst is None:
        only_day = text[by_day.notna() & by_month.isna()]
        only_month = text[by_month.notna() & by_day.isna()]
        either = text[by_day.notna() & by_month.notna() & (by_day != by_month)]
        if len(only_day) and len(only_month):
            raise ValueError(
                f"{only_day.iloc[0]!r} has the day first but {only_month.iloc[0]!r} the month. "
                "Correct the dates, or say which is right with dayfirst=True or dayfirst=False."
            )
        if len(either) and only_day.empty and only_month.empty:
            raise ValueError(
                f"the dates are ambiguous: {either.iloc[0]!r}, like the others, reads both "
                "ways. Pass dayfirst=True for day/month or dayfirst=False for month/day."
            )
        dayfirst = only_month.empty
    return read(*CLEAR_DATES).fillna(by_day if dayfirst else by_month)

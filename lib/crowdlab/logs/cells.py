"""Interpret cells as ids and labels. Each distinct value is worked on once."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NOT_AN_ID = "|".join(
    [
        r".*[,;]\S.*",  # a list, as when a link carried its parameter twice
        r".*(\$\{|\{\{).*",  # a placeholder that the platform never filled in
        r"#(N/A|[A-Z/0]+[!?])",  # a spreadsheet's error
        r"\d(\.\d+)?[eE]\+\d+",  # a long id that a spreadsheet rounded
    ]
)


def by_value(cells: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert the distinct values of a column, and spread the results over its rows."""
    codes, distinct = pd.factorize(cells)
    values = pd.Series(distinct)
    converted = convert(values)
    if converted.dtype == cells.dtype and converted.equals(values):
        return cells
    return pd.Series(converted.array.take(codes, allow_fill=True), cells.index, copy=False)


def as_text(cells: pd.Series) -> pd.Series:
    """Cells of any type as text, with whole numbers as they were typed: 7, not 7.0."""

    def spell(value: object) -> str:
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        return str(value)

    if isinstance(cells.dtype, pd.StringDtype):
        return cells.astype("str")
    return by_value(cells, lambda values: values.astype(object).map(spell).astype("str"))


def tidy(text: pd.Series) -> pd.Series:
    """Drop the differences that nobody can see, and make empty cells missing."""
    if not text.str.isascii().all():
        text = text.str.normalize("NFC").str.replace("[\u200b\ufeff]", "", regex=True)
        text = text.str.replace("[\u00a0\u202f]", " ", regex=True)
    text = text.str.strip()
    return text.mask(text == "")


def first_spelling(text: pd.Series) -> pd.Series:
    """Give values that differ only in letter case the spelling that came first.

    >>> first_spelling(pd.Series(["Ab", "c", "AB"])).tolist()
    ['Ab', 'c', 'Ab']
    """
    groups, _ = pd.factorize(text.str.lower(), use_na_sentinel=False)
    firsts = text[~pd.Index(groups).duplicated()]
    return text if len(firsts) == len(text) else firsts.iloc[groups].set_axis(text.index)


def are_clean_ids(text: pd.Series) -> bool:
    """Whether all are digits and letters of one case, as platforms issue them: none to tidy.

    >>> are_clean_ids(pd.Series(["A1", "007"])), are_clean_ids(pd.Series(["A1", "a1"]))
    (True, False)
    """
    if not (text.str.isalnum().all() and text.str.isascii().all()):
        return False
    cells = pa.array(text)
    return any(case(cells).equals(cells) for case in (pc.ascii_upper, pc.ascii_lower))


def ids(text: pd.Series, exact: bool, single: bool = False) -> pd.Series:
    """Distinct ids, tidied unless `exact`. With `single`, what cannot be one id is missing."""
    clean = tidy(text)
    # Whole numbers that were saved as floats. The first test is the quick one.
    if clean.str.endswith(".0").any() and clean.dropna().str.fullmatch(r"\d+\.0").all():
        text = clean = clean.str.removesuffix(".0")
    usable = clean.notna()
    if single:
        usable &= ~clean.str.fullmatch(NOT_AN_ID)
        listed = clean[clean.str.contains(", ", regex=False)]  # unlike "Smith, Jo"
        usable &= ~clean.isin([cell for cell in listed if len(set(cell.split(", "))) == 1])
    return (text if exact else first_spelling(clean)).where(usable)

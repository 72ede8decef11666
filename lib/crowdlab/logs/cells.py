"""Interpret cells as ids, labels and numbers. Each distinct value is worked on once."""

import re
import warnings
from collections.abc import Callable
from functools import partial

import pandas as pd

from crowdlab.logs.layouts import plain

NOT_AN_ID = "|".join(
    [
        r".*[,;]\S.*",  # a list, as when a link carried its parameter twice
        r".*(\$\{|\{\{).*",  # a placeholder that the platform never filled in
        r"#(N/A|[A-Z/0]+[!?])",  # a spreadsheet's error
        r"\d\.\d+E\+\d+",  # a long id that a spreadsheet rounded
    ]
)
MISSING = ["na", "n/a", "nan", "null", "none", "-", "#n/a", "#div/0!", "#value!", "#ref!"]
MONEY = re.compile("pay|reward|price|prize|bonus|amount|wage|cost|fee")
IDENTIFIER = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$")
# A number with each decimal mark. 007 is a code, and so is anything over 15 digits.
NUMBER = {
    mark: rf"[+-]?((0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d+)?"
    rf"|[{mark}]\d+)([eE][+-]?\d{{1,2}})?"
    for mark, group in [(".", ","), (",", ".")]
}


def by_value(cells: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert the distinct values of a column, and spread the results over its rows."""
    codes, distinct = pd.factorize(cells)
    converted = convert(pd.Series(distinct)).array.take(codes, allow_fill=True)
    return pd.Series(converted, index=cells.index, copy=False)


def as_text(cells: pd.Series) -> pd.Series:
    """Cells of any type as text, with whole numbers as they were typed: 7, not 7.0."""

    def spell(value: object) -> str:
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    if isinstance(cells.dtype, pd.StringDtype):
        return cells.astype("str")
    return by_value(cells, lambda values: values.astype(object).map(spell).astype("str"))


def tidy(text: pd.Series) -> pd.Series:
    """Drop the differences that nobody can see, and make empty cells missing."""
    if not text.str.isascii().all():
        text = text.str.normalize("NFC").str.replace("[\u200b\ufeff]", "", regex=True)
        text = text.str.replace("[\u00a0\u202f]", " ", regex=True)
    text = text.str.strip().str.strip("\0")
    return text.mask(text == "")


def first_spelling(text: pd.Series) -> pd.Series:
    """Give values that differ only in letter case the spelling that came first.

    >>> first_spelling(pd.Series(["Ab", "c", "AB"])).tolist()
    ['Ab', 'c', 'Ab']
    """
    groups, _ = pd.factorize(text.str.lower(), use_na_sentinel=False)
    firsts = text[~pd.Index(groups).duplicated()]
    return firsts.iloc[groups].set_axis(text.index)


def ids(text: pd.Series, exact: bool, single: bool = False) -> pd.Series:
    """Distinct ids, tidied unless `exact`. With `single`, what cannot be one id is missing."""
    clean = tidy(text)
    if clean.dropna().str.fullmatch(r"\d+\.0").all():  # whole numbers, saved as floats
        text = clean = clean.str.removesuffix(".0")
    usable = clean.notna()
    if single:
        usable &= ~clean.str.fullmatch(NOT_AN_ID)
        listed = clean[clean.str.contains(", ", regex=False)]  # unlike "Smith, Jo"
        usable &= ~clean.isin([cell for cell in listed if len(set(cell.split(", "))) == 1])
    return (text if exact else clean).where(usable)


def infer_types(rows: pd.DataFrame, separator: str, decimal: str | None) -> pd.DataFrame:
    """Turn the columns of text that hold only numbers, or only true and false, into those."""
    values = {name: tidy(pd.Series(rows[name].unique())).dropna() for name in rows}
    marks = {name: _marks(_numerals(values[name], str(name)), str(name)) for name in rows}
    # 1,234 and 1.234 read both ways. The user or the other columns may settle the mark.
    settled = {decimal} if decimal else {found for found in marks.values() if len(found) == 1}

    def convert(cells: pd.Series, name: str) -> pd.Series:
        text, mark = tidy(cells), marks[name]
        if len(values[name]) and values[name].str.lower().isin(["true", "false"]).all():
            return (text.str.lower() == "true").astype("boolean").mask(text.isna())
        if not mark:
            return text
        numerals = _numerals(text, name)
        if len(mark) == 2:
            unclear = numerals[numerals.str.contains("[.,]")]
            if len(settled) == 1:
                (mark,) = settled
            elif len(unclear) and (separator == ";" or "," in unclear.iloc[0]):
                message = f"Column {name!r} stays text: {unclear.iloc[0]!r} reads two ways."
                warnings.warn(f"{message} Pass decimal='.' or decimal=','.", stacklevel=2)
                return text
        grouping = "[. ']" if mark == "," else "[, ']"
        digits = numerals.str.replace(grouping, "", regex=True).str.replace(",", ".")
        numbers = digits.astype("float64[pyarrow]").astype(float)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.astype("int64") if whole else numbers

    typed = {str(n): by_value(rows[n], partial(convert, name=str(n))) for n in rows}
    return pd.DataFrame(typed, index=rows.index, copy=False)


def _numerals(text: pd.Series, name: str) -> pd.Series:
    """Cells without their marks for a gap and, in a column of money, their one currency."""
    text = text.mask(text.str.lower().isin(MISSING))
    if MONEY.search(plain(name)):
        signs = [sign for sign in "$€£₹¥" if text.str.contains(sign, regex=False).any()]
        if len(signs) == 1:
            text = text.str.replace(signs[0], "").str.strip()
    return text


def _marks(numerals: pd.Series, name: str) -> str:
    """The decimal marks with which every cell is a number."""
    numerals = numerals.dropna()
    if numerals.empty or IDENTIFIER.search(name):
        return ""
    return "".join(mark for mark in NUMBER if numerals.str.fullmatch(NUMBER[mark]).all())

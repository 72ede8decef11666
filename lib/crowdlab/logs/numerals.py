"""Columns of numbers, written with either decimal mark."""

import re
import warnings
from dataclasses import dataclass
from typing import Self

import pandas as pd

from crowdlab.logs.cells import tidy

MISSING = ["na", "n/a", "nan", "null", "none", "-", "#n/a", "#div/0!", "#value!", "#ref!"]
MONEY = re.compile(
    "pay|reward|price|prize|bonus|amount|wage|cost|fees?(?![a-z])", re.IGNORECASE
)
IDENTIFIER = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$")
# A number with each decimal mark. 007 is a code, and so is anything over 15 digits.
NUMBER = {
    mark: rf"[+-]?((0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d+)?"
    rf"|[{mark}]\d+)([eE][+-]?\d{{1,2}})?"
    for mark, group in [(".", ","), (",", ".")]
}


@dataclass(frozen=True)
class Numerals:
    """How to read a table's numbers: `decimal` is the user's mark, `seen` the table's own."""

    decimal: str | None
    seen: str
    comma_separated: bool

    @classmethod
    def from_table(cls, table: pd.DataFrame, separators: set[str], decimal: str | None) -> Self:
        """Look for a mark that cannot part thousands. Semicolons hint at decimal commas."""
        top = table.head(100).select_dtypes("str").to_numpy(na_value="").ravel()
        marks = {found[1] for cell in top if (found := re.fullmatch(r"\d+([.,])\d\d?", cell))}
        commas = ";" in separators or ("," in marks and separators != {","})
        return cls(decimal, "," if commas else "." if "." in marks else "", separators == {","})

    def convert(self, text: pd.Series, name: str) -> pd.Series:
        """The distinct values of a column as numbers or truth values, if all of them are."""
        text = tidy(text)
        if (
            IDENTIFIER.search(name)
            or not text.count()
            or _is_word(text[text.first_valid_index()])
        ):
            return text
        if text.str.fullmatch("0|[1-9][0-9]{0,14}").all():  # surveys have hundreds of these
            return text.astype("int64")
        folded = text.str.lower()
        if (folded.isna() | folded.isin(["true", "false"])).all():
            return (folded == "true").astype("boolean").mask(text.isna())
        digits = text[text.notna() & ~folded.isin(MISSING)]
        if digits.empty:
            return text
        if not digits.str.isascii().all():
            digits = digits.str.normalize("NFKC")
        if MONEY.search(name) and (sign := re.search("[$€£₹¥]", digits.str.cat())):
            digits = digits.str.replace(sign[0], "").str.strip()
        commas = self._decimal_commas(digits, name)
        if commas is None:
            return text
        with_point = digits.str.replace(".", "").str.replace(",", ".")
        digits = with_point.where(commas, digits.str.replace(",", ""))
        numbers = to_float(digits.str.replace("[ ']", "", regex=True)).reindex(text.index)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.astype("int64") if whole else numbers

    def _decimal_commas(self, digits: pd.Series, name: str) -> pd.Series | None:
        """Which cells have a decimal comma; None if the column should stay text."""
        point, comma = (digits.str.fullmatch(NUMBER[mark]) for mark in ".,")
        if not (point | comma).all():
            return None
        if self.decimal:
            return comma if self.decimal == "," else ~point
        if self.comma_separated and not point.all() and not MONEY.search(name):
            return None  # "1,3" is how a survey lists the boxes that were ticked
        if point.all() != comma.all():
            return comma if comma.all() else ~point
        doubtful = {",": "[.,]", "": ","}.get(self.seen)
        if doubtful and len(unclear := digits[point & comma & digits.str.contains(doubtful)]):
            message = f"Column {name!r} stays text: {unclear.iloc[0]!r} reads two ways."
            warnings.warn(f"{message} Pass decimal='.' or decimal=','.", stacklevel=2)
            return None
        return ~point


def _is_word(cell: str) -> bool:
    return cell[:2].isalpha() and cell.lower() not in ["true", "false", *MISSING]


def to_float(digits: pd.Series) -> pd.Series:
    """Parse plain numerals with pyarrow, which is several times quicker than numpy."""
    return digits.astype("float64[pyarrow]").astype(float)

"""The names under which platforms and people keep each column, likeliest first."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

NAMES = {
    "worker": """worker workerid participantid prolificpid prolificid mturkid mturkworkerid
        turkerid turker participant pid userid user annotatorid annotator raterid rater
        contributorid contributor respondentid respondent subjectid subject username""",
    "time": """time accepttime startedat startdate hitanswereddate timestamp datetime date
        starttime submittime submittedat completedat recordeddate enddate createdat""",
    "campaign": """campaign campaignid hittypeid studyid taskid projectid jobid batchid
        contestid study task project job batch contest""",
    "start": "start starttime startdate startedat starts opened posted creationtime createdat",
    "end": "end endtime enddate endedat ends closed deadline expiration",
}


@lru_cache(maxsize=1024)
def plain(name: object) -> str:
    """A column's name without letter case, spaces or punctuation.

    >>> plain(" Worker_ID")
    'workerid'
    """
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]", "", folded) or folded


def find(header: Sequence[str], names: Iterable[str]) -> str | None:
    """The header's own spelling of the first of the names that it has."""
    spellings = {plain(cell): cell for cell in reversed(header)}
    for name in names:
        if name in header:
            return name
        if plain(name) in spellings:
            return spellings[plain(name)]
    return None

"""From a user's files to a tidy log.

`files` and `delimited` give grids of text; `tables` finds the header with the names
in `layouts`; `cells`, `numerals` and `times` interpret the columns; `readers` joins up.
"""

from crowdlab.logs.readers import read_campaigns, read_log

__all__ = ["read_campaigns", "read_log"]

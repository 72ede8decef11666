"""From a user's files to a tidy log.

`files` and `delimited` give grids of text; `tables` finds the header with the names
in `layouts`; `cells` and `times` interpret the columns; `readers` puts them together.
"""

from crowdlab.logs.readers import read_campaigns, read_log

__all__ = ["read_campaigns", "read_log"]

"""Small bundled tables, and checked downloads of row-level files."""

from crowdlab.datasets.bundled import catalogue, describe, load
from crowdlab.datasets.remote import available, downloads, fetch, fetch_all
from crowdlab.datasets.studies import crowd_testing, crowdspring, mturk_workers, wikispeedia

__all__ = [
    "available",
    "catalogue",
    "crowd_testing",
    "crowdspring",
    "describe",
    "downloads",
    "fetch",
    "fetch_all",
    "load",
    "mturk_workers",
    "wikispeedia",
]

"""Write the derived tables of data/, or check that they still come out the same.

Usage: python tools/derive.py [--check] [TOPIC ...]    (every module of derived/ by default)
"""

import argparse
import os
import pkgutil
from importlib import import_module
from io import StringIO
from pathlib import Path

import pandas as pd

TOOLS = Path(__file__).parent
TOPICS = [module.name for module in pkgutil.iter_modules([str(TOOLS / "derived")])]


def derive(topic, check):
    for name, table in import_module(f"derived.{topic}").tables().items():
        path = TOOLS.parent / "data" / f"{name}.csv"
        text = table.to_csv(index=False, lineterminator="\n")
        if check:
            fresh, stored = pd.read_csv(StringIO(text)), pd.read_csv(path)
            pd.testing.assert_frame_equal(fresh, stored, rtol=1e-6, obj=path.name)
        else:
            path.write_text(text, encoding="utf-8", newline="")
        print(f"{path.name}: {'as stored' if check else 'written'}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    arguments = parser.parse_args()
    os.environ["CROWDLAB_QUIET"] = "1"
    for topic in arguments.topics or TOPICS:
        derive(topic, arguments.check)

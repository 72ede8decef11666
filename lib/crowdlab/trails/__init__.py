"""Exports what each module of the package lists in ``__all__``."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path
from typing import Any


def __getattr__(name: str) -> Any:
    for module in pkgutil.iter_modules(__path__):
        source = Path(__path__[0], f"{module.name}.py").read_text()
        exported = re.search(r"^__all__ = \[(.*?)\]", source, re.M | re.S)
        if exported and f'"{name}"' in exported[1]:
            return getattr(import_module(f"{__name__}.{module.name}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

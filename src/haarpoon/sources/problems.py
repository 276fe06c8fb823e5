"""What can go wrong with a source as a whole."""

import importlib
from types import ModuleType

from haarpoon.errors import HaarpoonError, MissingExtraError


class BrokenArchiveError(HaarpoonError):
    """An archive's own bytes are at fault, so reading it again would not help."""


def from_extra(module: str, extra: str, what_needs: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        remedy = f"pip install 'haarpoon[{extra}]'"
        raise MissingExtraError(f"{what_needs} an extra: {remedy}") from error

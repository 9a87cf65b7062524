"""Turns cells into the types of a message. What fits no rule here is left for the message's own checks."""

from decimal import Decimal
from numbers import Integral
from sys import intern
from unicodedata import normalize
from uuid import UUID

from whenwhere.errors import InvalidMessage

_SIGNS = str.maketrans(",−–", ".--", "°")


class Unsettled(InvalidMessage):
    """The row could be read if a flag, which the text names, said how."""


def is_blank(cell: object) -> bool:
    """Whether this is one of the ways in which files and data frames say "no value"."""
    return cell == "" if isinstance(cell, str) else str(cell) in ("None", "nan", "NaT", "<NA>")


def identifier(cell: object) -> object:
    """
    >>> identifier("007"), identifier(7.0), identifier(float("nan"))
    ('007', '7', '')
    """
    if type(cell) is str:
        if "\ufffd" in cell:
            raise Unsettled("field", "an id is in another encoding; name it, as in --encoding cp1252")
        return intern(cell)
    if isinstance(cell, bool):
        return cell
    if isinstance(cell, int | str | Integral | Decimal | UUID):
        return intern(str(cell))
    # One missing value turns a pandas column of integers into floats, which are exact up to 2**53.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return intern(str(int(cell)))
    return "" if is_blank(cell) else cell


def degrees(cell: object) -> object:
    """
    >>> degrees("−97,75"), degrees("n/a")
    (-97.75, 'n/a')
    """
    if isinstance(cell, str):
        try:
            return float(cell)
        except ValueError:
            try:
                return float(normalize("NFKC", cell).translate(_SIGNS))
            except ValueError:
                return cell
    return cell

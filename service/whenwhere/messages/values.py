"""Turns cells into the types of a message. What fits no rule here is left for the message's own checks."""

import re
from decimal import Decimal
from numbers import Integral, Real
from sys import intern
from unicodedata import normalize
from uuid import UUID

from whenwhere.errors import InvalidMessage

ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+\d+")
"""As a spreadsheet writes a long number."""
_NULLS = {"", "NULL", "null", "\\N"}
_NO_VALUES = {*_NULLS, "NaN", "nan", "NA", "N/A", "#N/A", "<NA>", "None", "NaT"}
_NO_IDS = {"\\N", "#N/A"}
_VALID = dict.fromkeys("1 1.0 a t true y yes valid ok".split(), True)  # noqa: SIM905
_VALID |= dict.fromkeys("0 0.0 v f false n no invalid".split(), False)  # noqa: SIM905
"""NMEA has A for active and V for void."""
_LETTERED = re.compile(r"([NSEW]?) ?(.*?) ?([NSEW]?)", re.IGNORECASE | re.DOTALL)
_SIGNS = str.maketrans(",−–", ".--", "°")


class Unsettled(InvalidMessage):
    """The row could be read if a flag, which the text names, said how."""


def is_blank(cell: object, is_text: bool = False) -> bool:
    """Whether this is one of the ways in which files, databases and data frames say "no value". NA can be a name."""
    if isinstance(cell, str):
        return cell in (_NULLS if is_text else _NO_VALUES)
    return not isinstance(cell, dict | list) and str(cell) in _NO_VALUES


def identifier(cell: object) -> object:
    """
    >>> identifier("007"), identifier(7.0), identifier(Decimal("7.00")), identifier(b"ana"), identifier(float("nan"))
    ('007', '7', '7', 'ana', '')
    """
    if type(cell) is str:
        if not cell.isascii() and "\ufffd" in text(cell):
            raise Unsettled("field", "an id is in another encoding; name it, as in --encoding cp1252")
        if "+" in cell and ROUNDED.fullmatch(cell):
            raise InvalidMessage("field", "a spreadsheet has rounded an id; export it as text, with all its digits")
        return "" if cell in _NO_IDS else intern(cell)
    if isinstance(cell, bytes):
        if (decoded := cell.decode(errors="replace")).isprintable() and "\ufffd" not in decoded:
            return identifier(decoded)
        return str(UUID(bytes=cell)) if len(cell) == 16 else cell.hex()
    if isinstance(cell, Decimal) and cell.is_finite() and cell == cell.to_integral_value():
        return intern(f"{cell.to_integral_value():f}")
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
    return float(cell) if isinstance(cell, Real | Decimal) and not isinstance(cell, int) else cell


def signed(cell: object, hemisphere: object, letters: str) -> object:
    """Degrees, whose sign may be a letter beside them or in a cell of its own. Empty for a blank.

    >>> signed("33.86 S", "", "NS"), signed(70.6, "West", "EW"), signed(-70.6, "W", "EW")
    (-33.86, -70.6, -70.6)
    """
    number, letter = degrees(cell), "" if hemisphere == "" or is_blank(hemisphere) else str(hemisphere).strip()[:1]
    if type(number) is not float or number != number:
        if is_blank(cell):
            return ""
        if isinstance(cell, str) and len(cell) < 100 and (parts := _LETTERED.fullmatch(cell)):
            number, letter = degrees(parts[2]), parts[1] + parts[3] or letter
    if not letter or not isinstance(number, int | float):
        return number
    if letter.upper() not in tuple(letters) or (number < 0 and letter.upper() == letters[0]):
        raise InvalidMessage("position", f"a hemisphere should be {' or '.join(letters)}, and agree with the sign")
    return abs(number) if letter.upper() == letters[0] else -abs(number)


def is_valid(cell: object) -> bool:
    if (meaning := True if is_blank(cell) else _VALID.get(str(cell).strip().lower())) is None:
        raise InvalidMessage("field", "should be true or false; --field valid= passes it over", "valid")
    return meaning


def text(cell: object) -> str:
    """Python's strings can hold halves of characters, which UTF-8 cannot."""
    encoded = cell if isinstance(cell, bytes) else str(cell).encode(errors="surrogatepass")
    return encoded.decode(errors="replace")

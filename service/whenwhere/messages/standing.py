"""The fields by which apps say that two people are not friends, or not yet. Topics and files read them alike."""

import re
from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from whenwhere.errors import InvalidMessage

_STANDS = "accepted active approved confirmed friend friends mutual true".split()  # noqa: SIM905
_DOES_NOT = """
    blocked block banned pending requested invited declined denied rejected refused ignored cancelled canceled removed
    remove deleted delete ended expired revoked inactive unfriended unfriend unfollowed false
""".split()  # noqa: SIM905

_MEANINGS = dict.fromkeys(_STANDS, True) | dict.fromkeys(_DOES_NOT, False)
_PARTICIPLES = {word: stands for word, stands in _MEANINGS.items() if word.endswith(("ed", "ing", "active"))}
_FLAGS = {start + word: stands for word, stands in _PARTICIPLES.items() for start in ("", "is")} | {"isfriend": True}
_MOMENTS = {f"{word}at": stands for word, stands in _PARTICIPLES.items() if word not in ("requested", "invited")}
_STATUSES = [
    of + word for of in ("", "friend", "friendship", "request", "relationship") for word in ("status", "state")
]
_HINTS = "action", "event", "eventtype", "type", "relationship", "relation"
"""These can be about anything, so only the words that deny a friendship count."""

FIELDS = *_FLAGS, *_MOMENTS, *_STATUSES, *_HINTS
"""In lower case, without separators."""

_as_bool = TypeAdapter(bool).validate_python
_SEPARATORS = re.compile(r"[\W_]+")


def stands(fields: Mapping[str, object]) -> bool:
    """Whether none of these denies the friendship. One that cannot be understood makes the message invalid.

    >>> stands({"Status": "Accepted", "deleted_at": None}), stands({"status": "accepted", "isBlocked": 1})
    (True, False)
    """
    return all([_allows(_SEPARATORS.sub("", name.lower()), value) for name, value in fields.items()])  # noqa: C419


def _allows(name: str, value: object) -> bool:
    text = "" if value is None else str(value).strip().lower()
    if text in ("null", "\\n"):
        text = ""
    if name in _MOMENTS:
        return bool(text) == _MOMENTS[name]
    if text and name in _FLAGS:
        try:
            return _as_bool(text.removesuffix(".0")) == _FLAGS[name]
        except ValidationError:
            raise InvalidMessage("field", f"{name}: should be true or false") from None
    if text and name in (*_STATUSES, *_HINTS):
        meanings = {_MEANINGS.get(word) for word in _SEPARATORS.split(text)}
        if name in _STATUSES and None in meanings and False not in meanings:
            raise InvalidMessage("field", f"{name}: should be a word such as accepted, pending or blocked")
        return False not in meanings
    return True

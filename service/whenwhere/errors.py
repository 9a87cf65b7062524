"""The errors that are shown to a person as a single line."""


class UserError(Exception):
    """Something the operator can put right. The message names the cause and the remedy."""


class InvalidMessage(ValueError):
    """`cause` is one of a few fixed words, for counting; the text is for a person and quotes no input."""

    def __init__(self, cause: str, reason: str, field: str = "") -> None:
        super().__init__(f"{field}: {reason}" if field else reason)
        self.cause, self.reason, self.field = cause, reason, field


class UnknownPerson(UserError):
    def __init__(self) -> None:
        super().__init__("Nothing is stored under that id. They have not checked in, or were erased, or expired.")

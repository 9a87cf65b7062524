"""The one kind of error that is shown to a person as a single line."""


class UserError(Exception):
    """Something the operator can put right. The message names the cause and the remedy."""

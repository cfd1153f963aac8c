"""A user's mistake, told apart from a bug of ours. Each message gives the cause and the remedy."""


class UserError(Exception):
    """A mistake in the arguments, the data or the files that were given.

    A command prints its message and exits with 2. Any other exception shows its traceback.
    """


class UserValueError(UserError, ValueError):
    """A `UserError` that is also a `ValueError`: a value, a shape or a file's content is wrong."""


class UserTypeError(UserError, TypeError):
    """A `UserError` that is also a `TypeError`: an argument is of the wrong type."""

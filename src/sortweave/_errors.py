"""A user's mistake, told apart from a bug of ours. Each message gives the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A mistake in the arguments, the data or the files that were given.

    A command prints its message and exits with 2. Any other exception shows its traceback.
    """


class UserValueError(UserError, ValueError):
    """A `UserError` that is also a `ValueError`: a value, a shape or a file's content is wrong."""


class UserTypeError(UserError, TypeError):
    """A `UserError` that is also a `TypeError`: an argument is of the wrong type."""


class DivergedError(RuntimeError):
    """The loss or the model's outputs stopped being finite."""


def is_out_of_memory(error: BaseException) -> bool:
    """Torch raises a plain `RuntimeError` on the CPU, which only its text tells from a bug."""
    from_torch = isinstance(error, RuntimeError) and any(
        text in str(error) for text in ("allocate memory", "out of memory")
    )
    return from_torch or isinstance(error, MemoryError)


@contextmanager
def checking_input() -> Iterator[None]:
    """For a library's check of what the user gave, whose refusal is the user's mistake."""
    try:
        yield
    except UserError:
        raise
    except ValueError as error:
        raise UserValueError(str(error)) from error
    except TypeError as error:
        raise UserTypeError(str(error)) from error

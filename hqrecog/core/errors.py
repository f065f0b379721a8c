"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message is one line with the cause and, where there is one, the file."""


@contextmanager
def about(source: str) -> Iterator[None]:
    """Put a file's name before an error about its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None

"""The exception for every failure that the user can correct."""

import difflib
from collections.abc import Collection


class InputError(ValueError):
    """Invalid input, or an environment that lacks memory or a library.

    The message names the cause and the remedy. The command line prints it and exits with 2.
    """


def require_known(name: str, known: Collection[str], what: str) -> None:
    """Raise `InputError`, with the valid choices, unless `name` is in `known`."""
    if name not in known:
        close = difflib.get_close_matches(str(name), known, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(
            f"There is no {what} called {name!r}. {hint}Choose from {', '.join(known)}."
        )

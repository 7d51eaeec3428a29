"""Options for selecting a search backend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchOptions:
    """Backends that an index may select if they are faster on its data.

    Attributes:
        approximate: Allow a search with a recall below 1.
        use_accelerator: Allow matrix products on JAX's default device. The result is the same.
    """

    approximate: bool = False
    use_accelerator: bool = False


EXACT_SEARCH = SearchOptions()

"""Feature name declarations.

A ranker input is named "<family>.<feature>". A name without a family holds labels that the shop supplied, which the
ranker must predict and therefore never reads. Saved rankers store these names, so renaming one needs a migration.
"""

from collections.abc import Iterable

RELATIVE_SUFFIX = "/relative"


class UndeclaredFeatureError(LookupError):
    """Raised when code reads or writes a feature that its group does not declare."""


def declare_features(*names: str, with_relative: Iterable[str] = ()) -> frozenset[str]:
    """Return the feature names that a group may read and write.

    Args:
        *names: Features that have only an absolute value.
        with_relative: Features that also have "<name>/relative", the value divided by its request's maximum.
    """
    relative_names = list(with_relative)
    return frozenset([*names, *relative_names, *(name + RELATIVE_SUFFIX for name in relative_names)])


def is_ranker_input(name: str) -> bool:
    """Return whether the ranker is trained on the feature `name`."""
    return "." in name

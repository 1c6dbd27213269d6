"""The errors that a user can act on. The command line prints the message and exits with the error's code."""


class PkgraphError(Exception):
    """The base class of pkgraph's errors."""

    exit_code = 1


class InputError(PkgraphError):
    """A file, an option or a query is invalid."""

    exit_code = 2


class StateError(PkgraphError):
    """The home or the graph is not in a state that allows the command."""

    exit_code = 3


class DamageError(StateError):
    """A file in the home is corrupt or missing, and must be replaced."""


class BusyError(PkgraphError):
    """Another command holds a lock that this command needs."""

    exit_code = 4


class DatabaseError(PkgraphError):
    """Neo4j could not be downloaded, started or reached, or it failed."""

    exit_code = 5


class ConstraintError(DatabaseError):
    """A write violates a constraint of the database."""


class TrainingError(PkgraphError):
    """Training or scoring produced values that are not finite."""

    exit_code = 6


def get_first_line(message: object) -> str:
    """Return the first non-blank line of `str(message)`."""
    return str(message).strip().partition("\n")[0]

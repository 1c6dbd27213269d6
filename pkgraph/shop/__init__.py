"""The Python API. Each method imports its pipeline stage when it is first called, which keeps start-up quick."""

from pkgraph.shop.analysis import AnalysisMethods
from pkgraph.shop.build import BuildMethods
from pkgraph.shop.lists import ListMethods
from pkgraph.shop.product_types import TypeMethods


class Shop(BuildMethods, ListMethods, TypeMethods, AnalysisMethods):
    """One shop: its home directory, its database, its model and its lists.

    Methods raise `PkgraphError` for anything that a user can fix, and report progress to the `pkgraph` logger. Threads
    may share a `Shop`: they read concurrently, and write one at a time.

    Args:
        home: The shop's directory. The default is PKGRAPH_HOME, or else `./.pkgraph`.
        managed: Whether to use the managed database even if NEO4J_URI names a server.
    """

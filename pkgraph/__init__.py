"""A product knowledge graph for e-commerce. `Shop` is the Python API."""

import os
from typing import TYPE_CHECKING, Any

from pkgraph.errors import PkgraphError
from pkgraph.models.custom.protocol import CustomModel, Embeddings

if TYPE_CHECKING:
    from pkgraph.shop import Shop

__all__ = ["CustomModel", "Embeddings", "PkgraphError", "Shop"]

# OpenMP reads this when torch is imported. By default its threads spin at each barrier, which on a busy machine uses up
# their time slices while the thread that they wait for is not scheduled.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def __getattr__(name: str) -> Any:
    """`Shop` brings pandas and the driver, which `pkgraph --help` should not wait for."""
    if name == "Shop":
        from pkgraph.shop import Shop

        return Shop
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

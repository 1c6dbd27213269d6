"""Package discovery. pyproject.toml has all other metadata, but cannot find packages that ship under another name."""

from setuptools import find_packages, setup

RELOCATED_PACKAGES = ("cypher", "loaders")  # top-level directories that ship inside pkgraph

relocated_names = find_packages(include=[f"{name}*" for name in RELOCATED_PACKAGES])
setup(
    packages=sorted({*find_packages(include=["pkgraph*"]), *(f"pkgraph.{name}" for name in relocated_names)}),
    package_dir={"pkgraph": "pkgraph", **{f"pkgraph.{name}": name for name in RELOCATED_PACKAGES}},
)

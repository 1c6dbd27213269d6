"""The registry of platforms."""

from importlib import import_module

from pkgraph.loaders.platform import Platform

# Subpackages of `pkgraph.loaders` that define `PLATFORM`. The first platform that matches a header reads the file.
PLATFORM_PACKAGES = (
    "ga4",
    "shopify",
    "magento",
    "woocommerce",
    "merchant_center",
)

PLATFORMS: tuple[Platform, ...] = tuple(
    import_module(f"pkgraph.loaders.{package}").PLATFORM for package in PLATFORM_PACKAGES
)
ANALYTICS_PLATFORM_NAMES = tuple(platform.name for platform in PLATFORMS if platform.is_analytics)
UPLOAD_PLATFORM_NAMES = tuple(platform.name for platform in PLATFORMS if platform.load_upload_format)

_PLATFORMS_BY_NAME = {platform.name: platform for platform in PLATFORMS}
_DEFAULT_PLATFORM = Platform(name="plain", display_name="plain table")


def get_platform(name: str | None) -> Platform:
    """Return the specification of a platform.

    Args:
        name: A `Platform.name`, as stored in `Source.format` or in the catalog's `platform` column.

    Returns:
        The registered specification, or one with default values if `name` is None or not registered.
    """
    return _PLATFORMS_BY_NAME.get(name or "", _DEFAULT_PLATFORM)

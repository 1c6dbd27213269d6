"""The methods of `Shop` that show product types."""

import pandas as pd

from pkgraph.shop.admin import ShopAdmin


class TypeMethods(ShopAdmin):
    """Product types and their links, under the current types.toml."""

    def list_types(self) -> pd.DataFrame:
        """Type the products as the next `complete` will. Nothing is written.

        Returns:
            The `id`, `title`, `type` and `confidence` of each product. An untyped one has neither of the last two.

        Raises:
            PkgraphError: types.toml is invalid, or nothing is loaded.
        """
        from pkgraph.pipeline import product_types

        return product_types.list_product_types(self._database)

    def list_type_links(self, name: str) -> pd.DataFrame:
        """List the links that hold for a type, including those that it inherits.

        Args:
            name: The name of a type, or else the id, SKU or title of a product.

        Returns:
            A row for each link, with its strength, its reason and the number of products that it offers.

        Raises:
            PkgraphError: `name` is neither a type nor a typed product, or types.toml is invalid.
        """
        from pkgraph.pipeline import product_types

        return product_types.list_type_links(self._database, name)

    def find_types(self, text: str = "") -> pd.DataFrame:
        """Search all known types. It needs no loaded data.

        Args:
            text: A part of a type's name in any language, or of an ancestor's name. The default matches every type.

        Returns:
            A row for each type, with its ancestors and its names.

        Raises:
            PkgraphError: types.toml is invalid.
        """
        from pkgraph.pipeline import product_types

        return product_types.find_types(self._database, text)

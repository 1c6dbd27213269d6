"""The matching of product categories, which adds the text encoder and the product types to the general matcher."""

"""The blend of product knowledge, text and orders, which ranks pairs of products from a shop's first day."""

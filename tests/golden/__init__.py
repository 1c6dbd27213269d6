"""A package, so that pytest keeps this directory off sys.path, where shops.py would shadow tests/shops.py."""

"""Which products fit each other: their wearers, standards, device models, brands, languages and bundles."""

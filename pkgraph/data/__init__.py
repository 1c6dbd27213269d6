"""Define the integer-coded dataset, its splits, requests and co-occurrence counts. No other stage is imported here."""

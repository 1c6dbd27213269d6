"""The constants that training shares with the code that runs without torch."""

MAX_CONTEXT_LENGTH = 32
MAX_REPEATS = 3  # examples for each shopper and product, so that one shopper's repeat purchases do not dominate a list
COUNT_SMOOTHING = 0.5

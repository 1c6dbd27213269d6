"""Name the kinds of service line: order lines that are not merchandise."""

SERVICE_KINDS = ("postage", "insurance", "carrier bag", "gift card", "fee", "adjustment", "free gift", "placeholder")

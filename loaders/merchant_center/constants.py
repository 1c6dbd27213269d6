"""Values that Merchant Center's specification and reader share."""

SYNTHETIC_ID_SUFFIX = " / item"  # distinguishes an item from the variant group that has the same id

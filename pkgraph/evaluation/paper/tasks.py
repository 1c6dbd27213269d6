"""The names of the paper's tasks, and the data that each requires."""

LINK_TASKS = ("complement", "co_view", "substitute")
CLASSIFICATION_TASKS = ("category", "department")
SEEN_QUERY_TASK = "search_seen"
NEW_QUERY_TASK = "search_new"
SEARCH_TASKS = (SEEN_QUERY_TASK, NEW_QUERY_TASK)
NEXT_ITEM_TASK = "next_item"

# Each value completes the message "the shop has too few ...".
TASK_REQUIREMENTS = {
    "complement": "orders of two products or complement links",
    "co_view": "sessions with two viewed products or co_view links",
    "substitute": "substitute links",
    **dict.fromkeys(CLASSIFICATION_TASKS, "products in different categories"),
    SEEN_QUERY_TASK: "later searches for a query that was seen before",
    NEW_QUERY_TASK: "later searches for a new query",
    NEXT_ITEM_TASK: "later sessions with two products",
}

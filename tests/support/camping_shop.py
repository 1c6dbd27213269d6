"""A shop of six products whose tent T has the complements P, M, L and S, in that order."""

from tests.support.shops import build_catalog, build_orders, read_edges

PRODUCTS = build_catalog(
    *"TPMLSX",
    title=["Tent", "Pegs", "Mat", "Lamp", "Stove", "Soap"],
    category=["Camp > Tents", "Camp > Pegs", "Camp > Sleep > Mats", "Home > Lamps", "Camp > Stoves", "Home > Soap"],
    brand=["Acme", "Acme", "Bolt", "Bolt", "Acme", "Cole"],
    price=[100, 5, 30, 20, 150, 2],
)
ORDERS = build_orders(*["TP"] * 14, *["TM"] * 11, *["TL"] * 8, *["TS"] * 6, *["X"] * 200)


def write_rules(shop, text):
    (shop.home.path / "rules.toml").write_text(text, encoding="utf-8")


def read_tent_complements(shop):
    """Return the ids in the tent's list as one string, after checking that every kind of reader agrees on it."""
    target_ids = "".join(shop.lists("T", "complement")["target_id"])
    exported = shop.export("complement")
    assert "".join(exported["target_id"][exported["source_id"] == "T"]) == target_ids
    assert "".join(shop.query("complements", {"product": "T"})["id"]) == target_ids
    ranks = read_edges(shop, "INFERRED_COMPLEMENT", "rank")
    ranked_targets = sorted((rank, target) for (source, target), rank in ranks.items() if source == "T")
    assert ranked_targets == list(enumerate(target_ids, 1))
    return target_ids

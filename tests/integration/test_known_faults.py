"""Test, end to end, for faults that other recommenders have shipped.

Faults that concern one module, such as leaked test data or a dependence on row order, are tested beside that module.
"""

import io
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from pkgraph.errors import BusyError
from tests.support.platforms import build_shopify_orders
from tests.support.shops import build_catalog, build_orders, read_edges


def test_ids_round_trip_through_neo4j_and_export(shop, write_file, cli):
    ids = ["00123", "123", "1E5", "NA", "nan", "null"]
    path = write_file("p.csv", "product_id,title\n" + "".join(f"{key},Item {key}\n" for key in [*ids, ""]))
    assert shop.load(path)["reasons"][0] == "no product_id: 1 (line 8)"
    pairs = [ids[:2], ids[2:4], ids[4:]]
    shop.run(build_orders(*pairs * 9), model="evidence", relations="complement")
    rows = pd.read_csv(io.StringIO(cli("export", "--format", "csv").stdout), dtype=str, keep_default_na=False)
    top_rows = rows[rows["rank"] == "1"]
    expected_targets = dict(pairs) | {target: source for source, target in pairs}
    assert dict(zip(top_rows["source_id"], top_rows["target_id"], strict=True)) == expected_targets


def test_service_products_are_excluded_from_lists_until_allow_rule(shop, write_file, caplog):
    caplog.set_level("INFO", "pkgraph")
    insured_orders = [
        ({}, [("V", "Vase"), ("B", "Handbag"), (f"PP-{index % 4}", f"Package Protection - ${index % 4}.50")])
        for index in range(33)
    ]
    other_orders = [({}, [("S", "Postage scale")])] * 85
    shop.run(write_file("o.csv", build_shopify_orders(*insured_orders, *other_orders)), model="evidence")
    assert all(f"PP-{tier} (Package Protection" in caplog.text for tier in range(4))
    assert "in 33 orders" in caplog.text

    lists = shop.export(["complement", "substitute", "search"])
    assert set(lists["target_id"]) == {"V", "B", "S"}
    assert not lists["source_id"].str.startswith("PP").any()
    assert not shop.recommend("V")["target_id"].str.startswith("PP").any()
    assert len(shop.search("package protection")) == 4

    (shop.home.path / "rules.toml").write_text('[[allow]]\nservice = "insurance"')
    assert set(shop.lists("V", "complement")["target_id"]) == {"B", "PP-0", "PP-1", "PP-2", "PP-3"}


def test_short_list_is_not_padded(shop):
    shop.run(build_catalog(*"ABCD"), build_orders(*["AB", "AC", "AD"] * 5), model="evidence", min_score=0)
    assert len(shop.lists("A", "complement")) == 3
    (shop.home.path / "rules.toml").write_text('[[block]]\nproduct = ["C", "D"]')
    assert set(shop.lists("A", ["complement", "substitute"], top=10)["target_id"]) == {"B"}
    assert shop.recommend("A", top=10)["target_id"].tolist() == ["B"]


def test_crawler_session_and_sessionless_views_create_no_edges(shop, caplog):
    caplog.set_level("INFO", "pkgraph")
    views = build_orders(["A", "B", *map(str, range(498))], *["AB"] * 10, event="view")
    sessionless_views = pd.DataFrame({"session_id": None, "product_id": map(str, range(50)), "event": "view"})
    assert shop.load(pd.concat([views, sessionless_views]))["reasons"][0].startswith("no session_id: 50 ")
    assert read_edges(shop, "CO_VIEW") == {("A", "B"): 10, ("B", "A"): 10}
    assert "no evidence for a pair: 1 session" in caplog.text


def test_killed_and_concurrent_loads_count_each_order_once(shop, graph, write_file):
    shop.load(build_catalog("hub"))
    shop.load(build_catalog(*map(str, range(2000))))
    first_orders = build_orders(*[["hub", str(index % 2000)] for index in range(30_000)])
    first_path = write_file("first.csv", first_orders.to_csv(index=False))
    second_orders = build_orders(*[["hub", "0"]] * 7, first=10**6)
    with subprocess.Popen([sys.executable, "-m", "pkgraph", "load", first_path], stderr=subprocess.DEVNULL) as process:
        try:
            while not graph.execute_read("MATCH (record:PkgShop) WHERE record.sessions > 0 RETURN 1"):
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(signal.SIGSTOP)  # suspends the load in the middle of its writes
            with pytest.raises(BusyError):
                shop.load(second_orders)
        finally:
            process.kill()
    shop.load(first_path)
    shop.load(second_orders)
    supports = read_edges(shop)
    assert supports["hub", "0"] == 22
    assert {supports["hub", str(index)] for index in range(1, 2000)} == {15}


def test_shop_without_ranker_omits_chance_pairs_by_default(shop):
    rng = np.random.default_rng(0)
    ids = [f"p{number}" for number in range(40)]
    catalog = build_catalog(*ids, title=[f"thing{number}" for number in range(40)], category=["Tents"] * 2 + ids[2:])
    shop.run(catalog, build_orders(*rng.choice(ids, (600, 2)), *[["p0", "p9"]] * 15), model="evidence")
    assert shop.lists("p0", ["complement", "substitute"])["target_id"].tolist() == ["p9", "p1"]
    assert len(shop.export("complement")) < 12
    shop.complete("complement", min_score=0)
    assert len(shop.export("complement")) > 300

"""The shipped queries, the cookbook, the Bloom perspective and the report, on one planted shop."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from neo4j.graph import Node
from neo4j.graph import Path as GraphPath
from playwright.sync_api import expect, sync_playwright

from pkgraph import cypher
from pkgraph.errors import InputError
from pkgraph.reports.graph_style import EDGE_STYLES
from pkgraph.shop import Shop
from tests.reports.neo4j_browser import TIMEOUT_MS, Neo4jBrowser
from tests.support.shops import build_links, build_orders, generate_planted_shop

DOCS = Path(__file__).parents[2] / "docs"
MARKUP = '<img src=x onerror="document.title=1"></script><b>Tent</b> & $pegs'
TITLE_SUFFIXES = {
    "00-0": MARKUP,
    "01-0": "Pegs",
    "05-0": "Mallet",
    "04-0": "Boots",
    "04-2": "Shoes",
    "09-9": "nounj launch",
}


def build_merchandising_catalog():
    products = (
        generate_planted_shop()
        .products.set_index("product_id")
        .assign(in_stock=5, cost=2.0, price=20.0, status="active")
    )
    products.loc[list(TITLE_SUFFIXES), "title"] = (
        products["title"][list(TITLE_SUFFIXES)] + " " + pd.Series(TITLE_SUFFIXES)
    )
    products.loc["01-0", "in_stock"], products.loc["08-0", "in_stock"] = 5000, 0
    products.loc["04-6", "price"], products.loc["09-9", "status"] = 90, "draft"
    products.loc["06-5", "category"] = products["category"]["00-0"]
    products.loc["00-0", "image_url"] = "http://127.0.0.1/tent.png"
    products.loc["odd", "title"] = "Zzz"
    products.loc["twin"] = products.loc["00-0"]
    sizes = [("04-0", "M", 0), ("04-0", "L", 3), ("04-2", "M", 3), ("04-4", "M", 0), ("04-4", "L", 3), ("04-6", "M", 3)]
    variants = pd.DataFrame(
        {"product_id": key + size, "parent_id": key, "options": f"Size: {size}", "in_stock": stock}
        for key, size, stock in sizes
    )
    return pd.concat([products.reset_index(), variants]).astype({"in_stock": "Int64"})


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    september = {"timestamp": "2026-09-01"}
    with Shop(tmp_path_factory.mktemp("week") / "home") as shop:
        try:
            shop.run(
                build_merchandising_catalog(),
                generate_planted_shop().events,
                build_orders(*[["00-0", "01-0", "05-0"]] * 40, **september),
                build_orders(*[["02-0", "07-0"]] * 60, first=100, promotion="2 for 1", **september),
                build_orders(*[[None]] * 90, first=200, event="search", query=" Kayak"),
                build_orders(*[[None]] * 8, event="search", query="Mallet", **september),
                build_links("complement", ["00-0", "23-9"], origin="shop"),
                model="evidence",
            )
            shop.run(build_orders(*[["00-0", "11-0", "01-0"]] * 30, first=900, **september), model="evidence")
            shop.evaluate("evidence")
            yield shop
        finally:
            shop.stop()


@pytest.fixture(scope="module")
def titles():
    return build_merchandising_catalog().set_index("product_id")["title"].str.strip()


def test_sold_out_query_lists_substitutes_in_missing_size(shop, titles):
    rows = shop.query("sold-out").set_index("id")
    assert set(rows.index) == {"08-0", "04-0", "04-4"}
    assert rows.loc["04-0", ["product", "size", "instead"]].tolist() == [titles["04-0"], "M", [titles["04-2"]]]
    assert len(rows["instead"]["08-0"]) == 3 and all("nouni" in title for title in rows["instead"]["08-0"])


def test_add_ons_query_compares_suggestions_with_current_picks(shop, titles):
    rows = shop.query("add-ons", {"pages": 50}).set_index("id")
    page = rows.loc["00-0"]
    assert len(rows) == 50 and rows["orders"].is_monotonic_decreasing
    assert set(page["add_ons"]) == set(page["missing_now"]) == set(titles[["01-0", "05-0", "11-0"]])
    assert page["there_instead"] == [titles["23-9"]]


def test_why_query_reports_counts_and_reason(shop, titles):
    pair = {"product": titles["01-0"], "other": "05-0"}
    row = shop.query("why", pair).set_index("relation").loc["complement"]
    assert row["shown"] == titles["05-0"] and row["orders_with_both"] >= 40 and "bought both" in row["reason"]
    assert len(shop.query("why", {"product": "01-0"})) == len(
        shop.lists("01-0", ["complement", "co_view", "substitute"])
    )


def test_why_query_reports_block_rule(shop, titles):
    pair = {"product": titles["01-0"], "other": "05-0"}
    path = shop.home.path / "rules.toml"
    path.write_text(shop.query("why", pair).set_index("relation")["to_stop"]["complement"])
    try:
        assert shop.query("why", pair)["relation"].tolist() == ["not shown"]
        assert not any(ids == ["01-0", "05-0"] and items[0] == titles["01-0"] for items, ids in read_bundles(shop))
    finally:
        path.unlink()


def read_bundles(shop):
    return shop.query("bundles", {"top": 50})[["products", "ids"]].itertuples(index=False)


def test_launch_query_suggests_links_for_draft_product(shop, titles):
    first = shop.query("launch").iloc[0]
    assert (first["product"], first["status"]) == (titles["09-9"], "draft")
    assert len(first["show_on"]) == 3 and all("nouni" in title for title in first["goes_with"] + first["show_on"])
    assert shop.query("launch", {"text": "ZZZ"})["id"].tolist() == ["odd"]


def test_bundles_query_ranks_sets_bought_without_promotion(shop, titles):
    rows = shop.query("bundles")
    rows_by_key = {" ".join(row.ids): row for row in rows.itertuples()}
    assert len(rows_by_key) == len(rows) and "02-0 07-0" not in rows_by_key
    three_product_bundle = rows_by_key["00-0 01-0 05-0"]
    assert (
        three_product_bundle.shoppers,
        three_product_bundle.price,
        three_product_bundle.margin,
        set(three_product_bundle.products),
    ) == (40, 60, 54, set(titles[three_product_bundle.ids]))
    assert 0.3 < three_product_bundle.attach_rate < 1 and rows_by_key["00-0 01-0"].shoppers >= 70


def test_delist_query_reports_dependents_and_alternatives(shop, titles):
    rows = shop.query("delist", {"product": "00-0", "min_share": 0.3}).groupby("role")["product"].agg(list)
    assert set(rows["loses its anchor"]) == set(titles[["01-0", "05-0", "11-0"]])
    assert all("nouna" in title for title in rows["alternative"][:5])
    assert shop.query("delist", {"product": "Zzz"})["role"].tolist() == ["no alternative"]


def test_searches_query_reports_outcomes_of_each_query(shop, titles):
    assert shop.query("searches").iloc[0].tolist() == ["kayak", 90, 0, 90, []]
    (mallet,) = shop.query("searches", {"text": "mallet"}).to_numpy().tolist()
    assert mallet[:4] == ["mallet", 8, 0, 0] and f"{titles['05-0']} (8)" in mallet[4]
    assert set(shop.query("searches", {"text": "SLANGB"})["searched"].str[:6]) == {"slangb"}


def test_overstock_query_pairs_product_with_best_seller(shop, titles):
    rows = shop.query("overstock")
    assert rows[["overstocked", "stock", "rides_with"]].to_numpy().tolist() == [[titles["01-0"], 5000, titles["00-0"]]]


def test_catalog_check_query_reports_planted_defects(shop, titles):
    rows = shop.query("catalog-check", {"top": 30})
    rows_by_key = dict(list(rows.groupby("finding")))
    assert rows_by_key["miscategorised"][["name", "id"]].to_numpy().tolist() == [[titles["06-5"], "06-5"]]
    assert rows_by_key["duplicated"].query("id == '00-0'")["detail"].str.endswith("twin").tolist() == [True]
    assert "Zzz" in set(rows_by_key["linked to nothing"]["name"])
    assert "Shelf a and Shelf b" in set(rows_by_key["sell together"]["name"])


def test_changes_query_reports_added_links(shop, titles):
    rows = shop.query("changes", {"top": 50}).query("relation == 'complement'").set_index("product")
    assert "changed since run 1" in rows["note"].iloc[0]
    assert titles["11-0"] in rows.query("id == '00-0'")["added"].item()


def test_changes_query_reports_hit_rates_of_previous_run(shop):
    rows = shop.query("changes", {"top": 50}).query("relation == 'complement'").set_index("product")
    # Of the three products in each new order, two had another in their list. The one pick was never bought.
    assert rows["note"]["against bestsellers"].startswith("run 1 hit 66.7% and bestsellers ")
    assert rows["note"]["against own picks"].endswith("hit 100.0% and the picks 0.0%, in 30 later orders")


def test_shipped_query_gives_same_rows_pasted_and_by_name(shop):
    sample_values = {"product": "01-0", "other": "00-0", "text": "Pegs"}
    for query in cypher.load_named_queries().values():
        used_parameters = re.findall(r"\$(\w+)", re.sub(r"//.*", "", query.text))
        assert set(used_parameters) == set(query.parameters), query.name
        if required_values := {key: sample_values[key] for key in query.parameters if key not in query.defaults}:
            with pytest.raises(InputError, match="needs --param"):
                shop.query(query.name)
        pasted_rows, named_rows = (
            shop.query(query.text, query.defaults | required_values),
            shop.query(query.name, required_values),
        )
        assert pasted_rows.equals(named_rows)


def test_shipped_query_rejects_non_numeric_parameter(shop):
    with pytest.raises(InputError, match="top must be a number"):
        shop.query("bundles", {"top": "many"})


def test_query_command_runs_shipped_query_with_parameter(shop, cli):
    assert "Pegs" in cli("query", "overstock", "--param", "min_weeks=4", PKGRAPH_HOME=shop.home.path).stdout


def test_cookbook_queries_return_rows(shop):
    examples = re.findall(
        r"```cypher\n(.*?)```", (DOCS / "guides" / "queries.md").read_text(encoding="utf-8"), re.DOTALL
    )
    queries = [text for text in examples if not text.startswith(":param")]
    assert len(queries) >= 8
    parameters = {"product": "00-0", "other": "01-0", "category": "Shop > Aisle a", "text": '1"></script><b>TENT'}
    for text in queries:
        assert len(shop.query(text, parameters)), text


@pytest.fixture(scope="module")
def perspective(shop, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("bloom") / "bloom.json"
    cli("bloom", "--out", path, PKGRAPH_HOME=shop.home.path)
    return json.loads(path.read_text())


def test_bloom_perspective_covers_public_labels_and_patterns(shop, perspective):
    visible_labels = {label for category in perspective["categories"] for label in category["labels"]}
    labels = set(shop.query("MATCH (n) UNWIND labels(n) AS label RETURN DISTINCT label")["label"])
    assert labels <= set(perspective["labels"]) and perspective["hideUncategorisedData"]
    assert labels - visible_labels == {label for label in labels if label.startswith("Pkg")}
    patterns = shop.query("MATCH (a)-[r]->(b) RETURN DISTINCT labels(a)[0], type(r), labels(b)[0]")
    assert {*patterns.itertuples(index=False)} <= {
        tuple(item.values()) for item in perspective["metadata"]["pathSegments"]
    }


def test_bloom_phrases_and_actions_return_paths(shop, titles, perspective):
    graph = shop._database.connect()
    values = {"product": titles["00-0"].upper(), "a": "00-0", "b": titles["01-0"], "category": "Shelf a"}
    values |= {"word": "Pegs", "text": "</script><B>tent", "order": "s900"}
    selected = graph.execute_read(
        "MATCH (p:Product) WHERE p.id IN ['00-0', '01-0'] RETURN collect(elementId(p)) AS nodes"
    )[0]
    assert {"complements of $product", "instead of $product", "why $a with $b"} < {
        t["text"] for t in perspective["templates"]
    }
    for item in perspective["templates"] + perspective["sceneActions"]:
        cells = [
            cell
            for row in graph.execute_read(item["cypher"], **values, **selected, search="MALLET")
            for cell in row.values()
        ]
        assert all(isinstance(cell, GraphPath | Node | None) for cell in cells)
        # This shop has no taxonomy matched and no JOIE model.
        assert any(isinstance(cell, GraphPath) for cell in cells) or re.search("MAPS_TO|GOES_WITH", item["cypher"]), (
            item["name"]
        )


def test_bloom_substitute_phrase_matches_published_list(shop, perspective):
    graph = shop._database.connect()
    (substitute_query,) = (item["cypher"] for item in perspective["templates"] if item["text"] == "instead of $product")
    targets = {row["path"].end_node["id"] for row in graph.execute_read(substitute_query, product="08-1")}
    assert targets == set(shop.lists("08-1", "substitute")["target_id"]) and "08-0" not in targets


@pytest.fixture
def page():
    """A page that can reach only loopback servers, and that records other URLs in `external_requests`."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "These tests need Chromium."
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 900})
        page.external_requests, page.errors = [], []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"),
            lambda route: (page.external_requests.append(route.request.url), route.abort()),
        )
        yield page


def test_report_renders_escaped_lists_without_network_requests(shop, titles, page, cli, tmp_path):
    cli("report", "--out", tmp_path / "report.html", "--products", 100, PKGRAPH_HOME=shop.home.path)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#partial")).to_contain_text("only the 100 best sellers of 242")
    page.fill("#find", "onerror tent")
    expect(page.locator("#product > h3")).to_have_text(titles["00-0"])
    assert page.title() == "pkgraph report" and page.locator("img, b").count() == 0 and page.external_requests == []
    for row in shop.lists("00-0", "complement").itertuples():
        expect(page.locator("#product .lists > div").first).to_contain_text(row.target + row.reason)
    page.check("#pictures")
    page.wait_for_function("() => document.images[0].complete")
    assert page.external_requests == ["http://127.0.0.1/tent.png"]
    page.locator("#neighbours g.complement", has_text="Pegs").locator("circle").click()
    expect(page.locator("#product > h3")).to_have_text(titles["01-0"])

    circles = page.locator("#disc g circle")
    assert circles.count() == 1 + 1 + 5 + 24
    assert max(circles.evaluate_all("all => all.map(c => Math.hypot(c.cx.baseVal.value, c.cy.baseVal.value))")) < 360
    page.locator("#disc g", has_text="Aisle b").locator("circle").click()
    expect(page.locator("#path")).to_contain_text(re.compile(r"Shop . Aisle b \(39 products\)"))
    for section, text in {
        "evaluation": "bestsellers (baseline)",
        "coverage": "Goes with",
        "changes": "since run 1",
    }.items():
        expect(page.locator(f"#{section}")).to_contain_text(text)
    assert page.errors == []


def test_neo4j_browser_imports_style_and_favorites(shop, titles, page, tmp_path):
    browser = Neo4jBrowser(page, shop)
    style_path, favorites_path = shop.write_browser_files(tmp_path)
    browser.drop_file(style_path)
    page.get_by_text("node.Product").wait_for()
    browser.drop_file(favorites_path)
    browser.toggle_favorites()
    browser.run_favorite("pkgraph tables", "overstock")
    expect(browser.newest_frame).to_contain_text("Pegs", timeout=TIMEOUT_MS)

    browser.run_favorite("pkgraph setup", "Draw only the returned edges")
    browser.submit_query(':param {product: "05-0"}')
    page.get_by_text("Successfully set your parameters").wait_for()
    browser.run_favorite("pkgraph graphs", "lists of $product")
    edges = browser.newest_frame.locator("g.relationship path.b-outline")
    expect(edges).to_have_count(10, timeout=TIMEOUT_MS)
    expected_colors = {EDGE_STYLES[name].color for name in ("INFERRED_COMPLEMENT", "INFERRED_SUBSTITUTE")}
    assert {edge.get_attribute("fill") for edge in edges.all()} == expected_colors
    captions = {"".join(text.split()) for text in browser.newest_frame.locator("g.node").all_text_contents()}
    assert titles["05-0"].replace(" ", "") in captions

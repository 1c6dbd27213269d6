"""Each shipped query on orders agrees with pandas on the same files."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.errors import InputError
from tests.support.shops import build_catalog

PRODUCT_IDS = [*"ABCDEFGH", "postage"]
SOLD_OUT_IDS = ["B", "C", "postage"]
ORDER_COUNT = 400
SECONDS_PER_DAY = 86_400


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Plain files in which some orders lack a customer, a time or prices, and some are cancelled."""
    rng = np.random.default_rng(0)
    orders = pd.DataFrame(
        {
            "session_id": [f"#{1000 + index}" for index in range(ORDER_COUNT)],
            "customer_id": [f"c{index}" for index in rng.integers(90, size=ORDER_COUNT)],
            "timestamp": pd.Timestamp("2026-01-01")
            + pd.to_timedelta(rng.choice(150 * SECONDS_PER_DAY, ORDER_COUNT, replace=False), unit="s"),
            "status": rng.choice(["paid", "cancelled"], ORDER_COUNT, p=[0.95, 0.05]),
            "product_id": [rng.choice(PRODUCT_IDS, rng.integers(1, 5), replace=False) for _ in range(ORDER_COUNT)],
        }
    )
    for column in ("customer_id", "timestamp"):
        orders[column] = orders[column].mask(rng.random(ORDER_COUNT) < 0.1)
    events = orders.explode("product_id", ignore_index=True)
    events["quantity"] = rng.integers(1, 4, len(events))
    events["price"] = pd.Series(rng.integers(100, 2000, len(events)) / 100).mask(rng.random(len(events)) < 0.1)
    catalog = build_catalog(*PRODUCT_IDS, "unsold", price=7.0)
    catalog["in_stock"] = np.where(catalog["product_id"].isin(SOLD_OUT_IDS), "no", "yes")
    catalog.loc[catalog["product_id"] == "postage", "title"] = "Postage"

    directory = tmp_path_factory.mktemp("orders")
    events.to_csv(directory / "events.csv", index=False)
    catalog.to_csv(directory / "products.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def shop(module_shop, directory):
    """The loaded shop, with an order of the user's own that no query may count."""
    module_shop.load(directory / "products.csv", directory / "events.csv")
    own_order_query = """
        CREATE (:Customer {id: 'own'})-[:PLACED]->(o:Order {id: 'own', time: datetime('2026-12-01T00:00Z'), total: 9})
        WITH o MATCH (p:Product) WHERE p.id IN ['A', 'B']
        CREATE (o)-[:CONTAINS {quantity: 999, price: 999}]->(p)
    """
    module_shop.query(own_order_query, write=True)
    return module_shop


@pytest.fixture(scope="module")
def lines(directory):
    lines = pd.read_csv(directory / "events.csv", parse_dates=["timestamp"]).query("status == 'paid'")
    lines["amount"] = lines["quantity"] * lines["price"]
    lines["total"] = lines.groupby("session_id")["amount"].transform(lambda amounts: amounts.sum(skipna=False))
    return lines


def select_product_lines(lines, product_id):
    """Return the lines of one product, newest first."""
    return lines[lines["product_id"] == product_id].sort_values("timestamp", ascending=False)


def count_pair_shares(lines, start, end):
    """Return the `orders` and the `share` of each ordered pair of products, from `start` to before `end`."""
    period_lines = lines[lines["timestamp"].between(start, end, inclusive="left")]
    product_lines = period_lines[period_lines["product_id"] != "postage"]
    pairs = product_lines.merge(product_lines, on="session_id").query("product_id_x != product_id_y")
    counts = pairs.groupby(["product_id_x", "product_id_y"]).size()
    return pd.DataFrame({"orders": counts, "share": counts / period_lines["session_id"].nunique()})


def assert_frames_match(actual, expected, tolerance=1e-4):
    """Compare the columns of `expected`, by index and within the rounding of the query."""
    assert len(expected) > 1
    pd.testing.assert_frame_equal(
        actual[expected.columns].astype(float).sort_index(),
        expected.astype(float).sort_index(),
        check_names=False,
        check_index_type=False,
        atol=tolerance,
    )


def test_pair_agrees_with_pandas(shop, lines):
    first, second = select_product_lines(lines, "A"), select_product_lines(lines, "B")
    both = first.merge(second, on="session_id", suffixes=("", "_other"))
    revenues = both["amount"] + both["amount_other"]
    assert shop.query("pair", {"product": "Item A", "other": "B", "top": 3}).to_dict("records") == [
        {
            "product": "Item A",
            "other": "Item B",
            "product_orders": len(first),
            "other_orders": len(second),
            "orders_with_both": len(both),
            "attach_rate": pytest.approx(len(both) / len(first), abs=1e-4),
            "revenue": pytest.approx(revenues.sum()),
            "order_revenue": pytest.approx(both["total"].sum()),
            "priced_orders": revenues.count(),
            "latest_orders": both["session_id"][:3].tolist(),
        }
    ]


def test_pair_of_unsold_product_has_zero_orders_and_no_revenue(shop):
    (row,) = shop.query("pair", {"product": "unsold", "other": "A"}).to_dict("records")
    assert (row["orders_with_both"], row["attach_rate"], row["revenue"]) == (0, None, None)


@pytest.mark.parametrize("next_orders", [1, 3])
def test_bought_next_agrees_with_pandas(shop, lines, next_orders):
    first_times = select_product_lines(lines, "A").groupby("customer_id")["timestamp"].min()
    days = (lines["timestamp"] - lines["customer_id"].map(first_times)) / pd.Timedelta(days=1)
    later = lines.assign(days=days).query("days > 0")
    later = later[later.groupby("customer_id")["days"].rank(method="dense") <= next_orders]
    first_days = later.groupby(["product_id", "customer_id"])["days"].min().drop(["A", "postage"])
    expected = first_days.groupby("product_id").agg(customers="size", median_days="median")
    expected["share"] = expected["customers"] / later["customer_id"].nunique()

    actual = shop.query("bought-next", {"product": "A", "next_orders": next_orders}).set_index("id")
    assert_frames_match(actual, expected[["customers", "share"]])
    assert_frames_match(actual, expected[["median_days"]], tolerance=0.05)
    assert actual["customers"].is_monotonic_decreasing
    assert actual["bought_next"]["B"] == "Item B"


def test_compare_periods_agrees_with_pandas(shop, lines):
    expected = count_pair_shares(lines, "2026-03-01", "2026-04-01").join(
        count_pair_shares(lines, "2026-01-10", "2026-02-21").add_prefix("baseline_"), how="outer"
    )
    expected = expected.fillna(0).query("product_id_x < product_id_y").eval("change = share - baseline_share")
    actual = shop.query("compare-periods", {"period": "2026-03", "baseline": "2026-01-10..2026-02-20", "top": 99})
    assert_frames_match(actual.set_index(["first_id", "second_id"]), expected)
    assert actual["change"].abs().is_monotonic_decreasing
    assert actual["first"].equals("Item " + actual["first_id"])


def test_compare_periods_of_one_product_defaults_to_last_two_four_week_periods(shop, lines):
    end = lines["timestamp"].max().normalize() + pd.Timedelta(days=1)
    length = pd.Timedelta(days=28)
    order_lines = lines[lines["session_id"].isin(select_product_lines(lines, "D")["session_id"])]
    expected = count_pair_shares(order_lines, end - length, end).join(
        count_pair_shares(order_lines, end - 2 * length, end - length).add_prefix("baseline_"), how="outer"
    )
    actual = shop.query("compare-periods", {"product": "D"}).set_index("second_id")
    assert_frames_match(actual, expected.fillna(0).loc["D"])


def test_compare_periods_has_no_baseline_share_for_year_without_orders(shop, lines):
    actual = shop.query("compare-periods", {"period": "2026", "baseline": "2025", "top": 1})
    assert actual["orders"][0] == count_pair_shares(lines, "2026-01-01", "2027-01-01")["orders"].max()
    assert actual["baseline_share"].isna().all()


@pytest.mark.parametrize("period", ["March", "2026-Q1", "202603"])
def test_compare_periods_rejects_unknown_period_form(shop, period):
    with pytest.raises(InputError, match=period):
        shop.query("compare-periods", {"period": period})


def test_repeat_rate_agrees_with_pandas(shop, lines):
    times = select_product_lines(lines, "A").groupby("customer_id")["timestamp"]
    order_counts = times.size()
    gaps = times.apply(lambda customer_times: customer_times.sort_values().diff()[1:2].max())
    assert shop.query("repeat-rate", {"product": "A"}).to_dict("records") == [
        {
            "product": "Item A",
            "orders": order_counts.sum(),
            "customers": len(order_counts),
            "repeat_customers": (order_counts > 1).sum(),
            "repeat_rate": pytest.approx((order_counts > 1).mean(), abs=1e-4),
            "median_days": pytest.approx(gaps.median() / pd.Timedelta(days=1), abs=0.05),
            "id": "A",
        }
    ]


def test_best_customers_agrees_with_pandas(shop, lines):
    customers = select_product_lines(lines, "A").groupby("customer_id")
    expected = customers.agg(
        orders=("session_id", "size"),
        units=("quantity", "sum"),
        revenue=("amount", "sum"),
        latest_order=("session_id", "first"),
    )
    expected = expected.nlargest(10, "revenue").set_index("latest_order")
    actual = shop.query("best-customers", {"product": "A"}).set_index("latest_order")
    assert actual.index.tolist() == expected.index.tolist()
    assert_frames_match(actual, expected)


def test_revenue_at_risk_agrees_with_pandas(shop, lines):
    recent_lines = lines[lines["timestamp"] > lines["timestamp"].max() - pd.Timedelta(days=60)]
    sold_out_lines = recent_lines[recent_lines["product_id"].isin(["B", "C"])]
    sold_out_lines = sold_out_lines.assign(amount=sold_out_lines["quantity"] * sold_out_lines["price"].fillna(7.0))
    expected = sold_out_lines.groupby("product_id").agg(
        orders=("session_id", "size"),
        units=("quantity", "sum"),
        revenue=("amount", "sum"),
        order_revenue=("total", "sum"),
    )
    actual = shop.query("revenue-at-risk", {"days": 60}).set_index("id")
    assert_frames_match(actual, expected.assign(total_at_risk=expected["revenue"].sum()))
    assert actual["product"].tolist() == [f"Item {product_id}" for product_id in expected["revenue"].nlargest().index]

"""After any sequence of commands, the graph equals that of one clean load of the remaining data.

PKGRAPH_TEST_SEED and PKGRAPH_TEST_RUNS select other and more sequences.
"""

import os
from collections import Counter
from datetime import date
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, assume, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from pkgraph.shop import Shop
from tests.conftest import WIPE
from tests.support.graph_state import dump_graph
from tests.support.merged_loads import set_file_age
from tests.support.shops import build_catalog

PRODUCTS, CUSTOMERS = "ABCDE", ["ann@example.com", "17733", "c3", "c4", "c5"]
# A backup or a restore takes many times as long as a load, so a run is a permutation of a fixed number of each command.
COMMANDS = {
    "load_orders": 3,
    "load_catalog": 2,
    "cancel_order": 2,
    "reload_export": 3,
    "forget_customer": 1,
    "forget_before": 1,
    "undo_load": 1,
    "back_up_or_restore": 2,
}
SCHEDULE = list(Counter(COMMANDS).elements())


class Order(NamedTuple):
    customer_id: str
    timestamp: str
    product_id: list
    status: str = "paid"


class Export(NamedTuple):
    """Files as the platform had them at one moment. A later export has a higher number."""

    number: int
    paths: list
    orders: dict
    stock: dict


def build_tables(orders, stock):
    rows = pd.DataFrame(orders.values(), list(orders), Order._fields).explode("product_id")
    tables = {
        "events": rows.rename_axis("session_id").reset_index(),
        "products": build_catalog(*stock, stock=stock.values()),
    }
    return {name: table for name, table in tables.items() if len(table)}


class ShopMachine(RuleBasedStateMachine):
    def __init__(self, shop, clean_graph, directory, counts):
        super().__init__()
        self.shop, self.clean_graph, self.directory, self.counts = shop, clean_graph, directory, counts
        self.orders, self.exports = {}, []  # on the platform
        self.loads, self.backed_up_loads = {}, None  # the Export of each load that counts, by the load's number
        self.forgotten_customers, self.cutoff = set(), ""

    @initialize(schedule=st.permutations(SCHEDULE), data=st.data())
    def start_shop(self, schedule, data):
        first, second = (index for index, command in enumerate(schedule) if command == "back_up_or_restore")
        assume(any(command.startswith("forget") for command in schedule[first:second]))  # the restore must undo none
        self.schedule = schedule
        if self.shop.home.exists:
            self.shop.query(WIPE, write=True)
            (self.shop.home.path / "forgotten.json").unlink(missing_ok=True)
        self.add_orders(data, 8)
        self.load_export(self.write_export(self.orders, dict.fromkeys(PRODUCTS, 1)))

    @rule(data=st.data())
    def run_next_command(self, data):
        if self.schedule:
            note(command := self.schedule.pop())
            getattr(self, command)(data)
            self.counts[command] += 1

    def add_orders(self, data, count):
        for number in range(len(self.orders), len(self.orders) + count):
            basket = data.draw(st.lists(st.sampled_from(PRODUCTS), min_size=2, max_size=3, unique=True))
            day = date.fromordinal(date(2026, 1, 1).toordinal() + number)
            self.orders[str(1001 + number)] = Order(data.draw(st.sampled_from(CUSTOMERS)), f"{day} 12:00", basket)

    def write_export(self, orders, stock):
        number, paths = len(self.exports), []
        for name, table in build_tables(orders, stock).items():
            table.to_csv(path := self.directory / f"{name}-{number}.csv", index=False)
            paths.append(set_file_age(path, 100 - number))
        self.exports.append(Export(number, paths, dict(orders), stock))
        return self.exports[-1]

    def load_export(self, export):
        self.shop.load(*export.paths)
        self.loads[int(self.shop.query("MATCH (l:PkgLoad) RETURN max(l.number) AS n")["n"][0])] = export

    def load_orders(self, data):
        """An export of the latest orders, which may overlap the earlier ones."""
        self.add_orders(data, 2)
        latest_orders = list(self.orders.items())[-data.draw(st.integers(2, 12)) :]
        self.load_export(self.write_export(dict(latest_orders), {}))

    def load_catalog(self, data):
        self.load_export(self.write_export({}, {key: data.draw(st.integers(0, 2)) for key in PRODUCTS}))

    def cancel_order(self, data):
        key = data.draw(st.sampled_from(list(self.orders)))
        self.orders[key] = self.orders[key]._replace(status="cancelled")
        self.load_export(self.write_export(self.orders, {}))

    def reload_export(self, data):
        self.load_export(data.draw(st.sampled_from(self.exports)))

    def forget_customer(self, data):
        self.forgotten_customers.add(customer := data.draw(st.sampled_from(CUSTOMERS)))
        self.shop.forget(customers=customer)

    def forget_before(self, data):
        self.cutoff = f"2026-01-0{data.draw(st.integers(2, 5))}"
        self.shop.forget(before=self.cutoff)

    def undo_load(self, data):
        if len(self.loads) == 1:
            self.load_orders(data)
        del self.loads[number := data.draw(st.sampled_from(list(self.loads)[1:]))]
        self.shop.forget(load=number)

    def back_up_or_restore(self, data):
        """Back up the first time, and restore that backup the second time."""
        path = self.directory / "backup.zip"
        if self.backed_up_loads is None:
            path.unlink(missing_ok=True)
            self.shop.backup(path)
            self.backed_up_loads = dict(self.loads)
        else:
            self.shop.restore(path, force=True)
            self.loads = self.backed_up_loads

    @invariant()
    def compare_with_clean_load(self):
        orders, stock = {}, {}
        for export in sorted(self.loads.values(), key=lambda export: export.number):
            orders |= export.orders
            stock |= export.stock
        remaining_orders = {
            key: order
            for key, order in orders.items()
            if order.customer_id not in self.forgotten_customers and order.timestamp >= self.cutoff
        }
        self.clean_graph.execute_write(WIPE)
        self.counts["comparison"] += 1
        with Shop(self.directory / f"clean-{self.counts['comparison']}") as clean_shop:
            clean_shop.load(*build_tables(remaining_orders, stock).values())
        actual = [row for row in dump_graph(self.shop._database.connect()) if "PkgForgotten" not in row]
        assert actual == dump_graph(self.clean_graph)


@pytest.mark.usefixtures("skip_compaction")
@pytest.mark.usefixtures("shop")  # points NEO4J_URI at the database of the clean loads
def test_command_sequence_equals_one_load_of_remaining_data(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("PKGRAPH_KEY", "one key for both shops" * 2)
    counts = Counter()
    options = settings(
        max_examples=int(os.environ.get("PKGRAPH_TEST_RUNS", 1)),
        stateful_step_count=len(SCHEDULE) + 1,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with Shop(tmp_path / "managed", managed=True) as shop:
        try:
            build_machine = seed(os.environ.get("PKGRAPH_TEST_SEED", "0"))(
                lambda: ShopMachine(shop, graph, tmp_path, counts)
            )
            run_state_machine_as_test(build_machine, settings=options)
        finally:
            shop.stop()
    assert counts >= Counter(COMMANDS)

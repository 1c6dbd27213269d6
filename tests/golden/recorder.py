"""The outputs that each group of the golden recording contains."""

import csv
import hashlib
import io
import json
import math
import os
import zlib
from pathlib import Path

from tests.golden.shops import ShopInputs

TRAINING_SETTINGS = {"dimensions": 16, "epochs": 1, "max_examples": 2000, "negatives": 32, "batch_size": 128}
RELATIONS = ("complement", "co_view", "substitute", "describe", "search", "is_a")
OBSERVED_TYPES = (*map(str.upper, RELATIONS), "VARIANT_OF", "LED_TO", "SELLS_WITH")
NODE_KEYS = {"Product": "id", "Variant": "id", "Category": "path", "Word": "text", "SearchQuery": "text"}
NAMED_QUERIES = (
    *("sold-out", "add-ons", "launch", "bundles", "searches", "overstock", "catalog-check", "bought-together"),
    *("uncategorised", "misplaced"),
)
# Groups that train and publish each of their models.
BASELINE_GROUPS = {
    "transe": ("transe",),
    "kge": ("transh", "transr", "transd", "rescal", "distmult", "complex", "hole", "rotate", "conve"),
    "recommenders": ("fm", "bpr", "prod2vec", "triple2vec"),
    "p-companion": ("p-companion",),
    "joie": ("joie",),
}


def format_value(value) -> str:
    """Format one cell. Floats get 5 significant digits, and missing values are empty."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value + 0:.5g}"
    if isinstance(value, list | tuple):
        return json.dumps([format_value(item) for item in value])
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)


def format_csv(rows: list[dict]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([format_value(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue()


class Recorder:
    """Records the groups of one shop. A group's outputs do not depend on which other groups are selected."""

    def __init__(self, shop, home: Path, inputs: ShopInputs, is_sampled: bool) -> None:
        self.shop, self.home, self.inputs, self.is_sampled = shop, home, inputs, is_sampled
        self.published_model = None
        self.files: dict[str, str] = {}
        self.digests: list[dict] = []

    def load_shop(self) -> None:
        self.load_summary = self.shop.load(*self.inputs.initial_files)
        if self.inputs.initial_rules:
            (self.home / "rules.toml").write_text(self.inputs.initial_rules, encoding="utf-8")

    def record_group(self, group: str) -> dict[str, str]:
        """Return the text of each of the group's files, by file name."""
        self.files, self.digests = {}, []
        if group in BASELINE_GROUPS:
            for model in BASELINE_GROUPS[group]:
                self.record_baseline(model)
        elif group in ("pkg", "evidence", "auto"):
            self.record_model(group)
        else:
            getattr(self, f"record_{group}")()
        return self.files | ({"digests.csv": format_csv(self.digests)} if self.digests else {})

    def add_rows(self, name: str, rows, sample_interval: int = 1) -> None:
        """Add a frame or a list of rows. About one `source_id` in `sample_interval` is stored, and all are hashed."""
        rows = rows if isinstance(rows, list) else rows.to_dict("records")
        if sample_interval > 1 and self.is_sampled:
            digest = hashlib.sha256(format_csv(rows).encode()).hexdigest()
            self.digests.append({"output": name, "row_count": len(rows), "sha256": digest})
            rows = [row for row in rows if zlib.crc32(row["source_id"].encode()) % sample_interval == 0]
        self.files[f"{name}.csv"] = format_csv(rows)

    def read_edges(self, edge_type: str) -> list[dict]:
        frame = self.shop.query(
            f"MATCH (a)-[r:{edge_type}]->(b) RETURN coalesce(a.id, a.path, a.text) AS source_id, "
            "coalesce(b.id, b.path, b.text) AS target_id, properties(r) AS properties"
        )
        rows = [
            {"source_id": row.source_id, "target_id": row.target_id, **dict(sorted(row.properties.items()))}
            for row in frame.itertuples()
        ]
        return sorted(rows, key=lambda row: (row["source_id"], row.get("rank", 0), row["target_id"]))

    def read_inferred_edges(self, relations=RELATIONS) -> list[dict]:
        """`run` depends on the selected groups, so it becomes `run_age`: the distance from the newest edge's run."""
        rows = [
            {"relation": relation, **row}
            for relation in relations
            for row in self.read_edges(f"INFERRED_{relation.upper()}")
        ]
        newest_run = max(row["run"] for row in rows)
        for row in rows:
            row["run_age"] = newest_run - row.pop("run")
        return rows

    def publish_model(self, model: str, top: int, relations: list[str] | None = None):
        """Train and complete. Return both summaries."""
        training = self.shop.train(model, seed=0, device="cpu", settings=TRAINING_SETTINGS)
        completion = self.shop.complete(relations, top=top, device="cpu")
        self.published_model = model
        return training, completion

    def read_searches(self) -> list[dict]:
        frames = [self.shop.search(query, top=5) for query in self.inputs.search_queries]
        return [row for frame in frames for row in frame.to_dict("records")]

    def read_recommendations(self) -> list[dict]:
        return [
            {"basket": " + ".join(basket), "customer": customer_id}
            | {column: row[column] for column in ("target_id", "rank", "score", "reason")}
            for basket in self.inputs.baskets
            for customer_id in (None, *self.inputs.customer_ids)
            for row in self.shop.recommend(*basket, customer=customer_id, top=5).to_dict("records")
        ]

    def read_explanations(self) -> list[dict]:
        return [
            {"request": f"{product} {other}".strip(), **row}
            for product, other in self.inputs.explained_pairs
            for row in self.shop.query("why", {"product": product, "other": other}).to_dict("records")
        ]

    def record_observed(self) -> None:
        self.add_rows("load", self.load_summary.map(lambda cell: str(cell).replace(f"{self.home.parent}{os.sep}", "")))
        for edge_type in OBSERVED_TYPES:
            sample_interval = 8 if edge_type in ("COMPLEMENT", "CO_VIEW") else 1
            self.add_rows(f"edges-{edge_type.lower()}", self.read_edges(edge_type), sample_interval)
        for label, key in NODE_KEYS.items():
            frame = self.shop.query(f"MATCH (n:{label}) RETURN properties(n) AS properties ORDER BY n.{key}")
            rows = [{key: row.properties[key], **dict(sorted(row.properties.items()))} for row in frame.itertuples()]
            self.add_rows(f"nodes-{label.lower()}", rows)

    def record_baseline(self, model: str) -> None:
        # The triple models differ only in their scoring function, so `transe` alone is recorded on every relation.
        relations = ["complement"] if model in BASELINE_GROUPS["kge"] else None
        training, completion = self.publish_model(model, top=3, relations=relations)
        self.add_rows(f"{model}-train", training)
        # `complete` keeps the previous model's lists for the relations that `model` does not answer.
        self.add_rows(f"{model}-lists", self.read_inferred_edges(list(completion["relation"])), 1 if relations else 8)
        if model == "transe":
            self.add_rows(f"{model}-search", self.read_searches())
        # Baskets are recorded for one triple model and for the recommenders.
        if model == "transe" or model in BASELINE_GROUPS["recommenders"]:
            self.add_rows(f"{model}-recommend", self.shop.recommend(*self.inputs.baskets[1], top=5))

    def record_model(self, model: str) -> None:
        training, completion = self.publish_model(model, top=5)
        self.add_rows("train", training)
        self.add_rows("complete", completion)
        self.add_rows("lists", self.read_inferred_edges(list(completion["relation"])), 8)
        self.add_rows("search", self.read_searches())
        self.add_rows("recommend", self.read_recommendations())
        if model == "evidence":
            self.add_rows("product-lists", self.shop.lists(self.inputs.baskets[0][0]))
            for name in NAMED_QUERIES:
                self.add_rows(f"query-{name}", self.shop.query(name).head(20))
        if model != "pkg":
            self.add_rows("why", self.read_explanations())

    def record_evaluate(self) -> None:
        self.add_rows("scores", self.shop.evaluate(["evidence", "pkg"], device="cpu", settings=TRAINING_SETTINGS))

    def record_uploads(self) -> None:
        if self.published_model != "evidence":
            self.publish_model("evidence", top=5)
        output_directory = self.home.parent / "upload"
        self.shop.export_to("woocommerce", output_directory)
        for path in sorted(output_directory.glob("*.csv")):
            self.files[path.name] = path.read_bytes().decode("utf-8")

    def record_changes(self) -> None:
        """Change the stock, add rules, then load new data and update. Record the edges after each step."""
        if self.published_model != "auto":
            self.publish_model("auto", top=5)
        self.shop.load(self.inputs.stock_file)
        self.add_rows("stock-lists", self.read_inferred_edges(), 16)
        rules = self.inputs.initial_rules + self.inputs.added_rules
        (self.home / "rules.toml").write_text(rules, encoding="utf-8")
        self.add_rows("rules", self.shop.rules())
        self.add_rows("rules-lists", self.read_inferred_edges(), 16)
        self.add_rows("rules-recommend", self.read_recommendations())
        self.shop.load(*self.inputs.update_files)
        self.add_rows("update-train", self.shop.train(update=True))
        self.add_rows("update-complete", self.shop.complete(update=True))
        self.add_rows("update-lists", self.read_inferred_edges(), 16)

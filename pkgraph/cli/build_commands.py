"""The commands that build the graph and its lists."""

from typing import Annotated

from typer import Argument, Option

import pkgraph
from pkgraph.cli import options, output, tables
from pkgraph.config import DEFAULT_TOP
from pkgraph.errors import InputError
from pkgraph.models.registry import HEURISTIC_MODEL
from pkgraph.progress import hide_detail_logs, log_info

DEMO_LIST_LENGTH = 4


def run_demo() -> None:
    """Load real grocery baskets, train a model, and show some lists."""
    from pkgraph import demo

    with demo.build_shop() as shop:
        for product_id in demo.EXAMPLE_PRODUCT_IDS:
            tables.print_product_lists(shop.lists(product_id, ["complement", "substitute"], top=DEMO_LIST_LENGTH))
            print()
        print(f"A search for {demo.EXAMPLE_SEARCH!r}\n")
        tables.print_ranking(shop.search(demo.EXAMPLE_SEARCH, top=DEMO_LIST_LENGTH))
        print("\nWhat a basket of hot dog buns and spaghetti lacks\n")
        tables.print_ranking(shop.recommend(*demo.EXAMPLE_BASKET, top=DEMO_LIST_LENGTH))
        scores = shop.evaluate(HEURISTIC_MODEL)
        print("\nHow the evidence alone does on the last fifth of the year\n")
        tables.print_holdout_scores(scores[scores["task"].isin(["complement", "basket"])])
        print(f"\n{demo.format_next_steps(shop)}")


def run_pipeline(
    files: options.InputFiles,
    dry_run: options.DryRun = False,
    full_catalog: options.FullCatalog = False,
    force: options.Force = False,
    encoding: options.OptionalEncoding = None,
    decimal: options.DecimalMark = None,
    date_order: options.DateOrder = None,
    column_map: options.ColumnMap = None,
    meanings: options.ValueMeanings = None,
    keep_columns: options.KeepColumns = None,
    model: options.OptionalModel = None,
    seed: options.OptionalSeed = None,
    device: options.OptionalDevice = None,
    settings: options.SettingOverrides = None,
    relations: options.Relations = None,
    pair_scores: options.PairScores = None,
    top: options.OptionalTopK = None,
    min_score: options.MinScore = None,
    novel_only: options.NovelOnly = None,
    diverse: options.Diverse = None,
    update: options.Update = False,
    output_format: options.OutputFormat = "table",
) -> None:
    """Load files, train a model and publish its lists: load, train and complete in one command."""
    with pkgraph.Shop() as shop, hide_detail_logs():
        summary = shop.run(
            *files,
            dry_run=dry_run,
            full_catalog=full_catalog,
            force=force,
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            map=options.parse_key_value_pairs("--map", column_map),
            meanings=options.parse_meanings(meanings),
            keep_columns=keep_columns,
            model=model,
            seed=seed,
            device=device,
            settings=options.parse_settings(settings),
            relations=relations,
            pair_scores=pair_scores,
            top=top,
            min_score=min_score,
            novel_only=novel_only,
            diverse=diverse,
            update=update,
        )
    output.print_frame(summary, output_format)
    if not dry_run:
        log_info("Next: `pkgraph complete PRODUCT` shows one product's lists, and `pkgraph export` prints them all.")


def load_files(
    files: options.InputFiles,
    dry_run: options.DryRun = False,
    full_catalog: options.FullCatalog = False,
    force: options.Force = False,
    encoding: options.OptionalEncoding = None,
    decimal: options.DecimalMark = None,
    date_order: options.DateOrder = None,
    column_map: options.ColumnMap = None,
    meanings: options.ValueMeanings = None,
    keep_columns: options.KeepColumns = None,
    output_format: options.OutputFormat = "table",
) -> None:
    """Load a shop's exports or plain tables into the graph. Each file is recognised by its header."""
    with pkgraph.Shop() as shop:
        summary = shop.load(
            *files,
            dry_run=dry_run,
            full_catalog=full_catalog,
            force=force,
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            map=options.parse_key_value_pairs("--map", column_map),
            meanings=options.parse_meanings(meanings),
            keep_columns=keep_columns,
        )
    if output_format == "table":
        tables.print_load_summary(summary)
    else:
        output.print_frame(summary, output_format)


def forget_data(
    customers: Annotated[
        list[str] | None,
        Option("--customer", help="A customer's id or e-mail address, as written in the files. Repeatable."),
    ] = None,
    before_date: Annotated[
        str | None,
        Option("--before", metavar="DATE", help="Delete the sessions that ended before this day, such as 2026-01-31."),
    ] = None,
    load_number: Annotated[
        int | None, Option("--load", metavar="N", help="Undo this load. See `pkgraph query loads`.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Report how much would be deleted, and delete nothing.")] = False,
    output_format: options.OutputFormat = "table",
) -> None:
    """Permanently delete a customer's behaviour or old behaviour, or undo a mistaken load."""
    with pkgraph.Shop() as shop:
        summary = shop.forget(customers=customers or (), before=before_date, load=load_number, dry_run=dry_run)
    output.print_frame(summary, output_format)


def train_model(
    model: options.OptionalModel = None,
    seed: options.OptionalSeed = None,
    device: options.OptionalDevice = None,
    settings: options.SettingOverrides = None,
    relations: options.Relations = None,
    pair_scores: options.PairScores = None,
    update: options.Update = False,
    output_format: options.OutputFormat = "table",
) -> None:
    """Train a model on the loaded data. Later commands use the most recent model."""
    with pkgraph.Shop() as shop:
        summary = shop.train(
            model,
            seed=seed,
            device=device,
            settings=options.parse_settings(settings),
            relations=relations,
            pair_scores=pair_scores,
            update=update,
        )
    output.print_frame(summary, output_format)


def complete_lists(
    product: Annotated[str | None, Argument(help="Only show this product's lists: an id, a SKU or a title.")] = None,
    relations: options.Relations = None,
    top: options.OptionalTopK = None,
    min_score: options.MinScore = None,
    novel_only: options.NovelOnly = None,
    diverse: options.Diverse = None,
    update: options.Update = False,
    device: options.OptionalDevice = None,
    output_format: options.OutputFormat = "table",
) -> None:
    """Publish lists for the whole catalog, as a new run. With PRODUCT, show its lists and change nothing."""
    if product is None:
        with pkgraph.Shop() as shop:
            summary = shop.complete(
                relations,
                top=top,
                min_score=min_score,
                novel_only=novel_only,
                diverse=diverse,
                update=update,
                device=device,
            )
        output.print_frame(summary, output_format)
        return
    if not product.strip():
        raise InputError("PRODUCT is empty.")
    if diverse:
        raise InputError(
            "--diverse applies when lists are published. Run `pkgraph complete --diverse` without PRODUCT first."
        )
    list_length = DEFAULT_TOP if top is None else top
    with pkgraph.Shop() as shop:
        lists = shop.lists(product, relations, top=list_length, min_score=min_score, novel_only=bool(novel_only))
    if output_format == "table":
        tables.print_product_lists(lists)
    else:
        output.print_frame(lists, output_format)

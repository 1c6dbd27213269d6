"""The command that evaluates models."""

from functools import partial
from typing import Annotated

from typer import Option

import pkgraph
from pkgraph.cli import options, output, tables
from pkgraph.errors import InputError
from pkgraph.models.registry import MODEL_SPECS, get_default_evaluation_models


def evaluate_models(
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            help=f"One of {', '.join(MODEL_SPECS)}. Repeatable. "
            f"Default: {', '.join(get_default_evaluation_models())}; with --paper, all.",
        ),
    ] = None,
    use_paper_protocol: Annotated[
        bool, Option("--paper", help="Run the paper's experiments. An interrupted run resumes.")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    settings: options.SettingOverrides = None,
    pair_scores: options.PairScores = None,
    output_format: options.OutputFormat = "table",
) -> None:
    """Score models and baselines on the shop's most recent data. Changes neither the lists nor the model."""
    if use_paper_protocol and pair_scores:
        raise InputError("--pair-scores does not apply to --paper.")
    with pkgraph.Shop() as shop:
        compute_scores = shop.evaluate_paper if use_paper_protocol else partial(shop.evaluate, pair_scores=pair_scores)
        scores = compute_scores(models, seed=seed, device=device, settings=options.parse_settings(settings))
    if output_format != "table":
        output.print_frame(scores, output_format)
    elif use_paper_protocol:
        tables.print_paper_scores(scores)
    else:
        tables.print_holdout_scores(scores)

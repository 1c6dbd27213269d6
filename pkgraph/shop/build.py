"""The methods of `Shop` that load data, train a model and publish runs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pkgraph.config import ListConfig
from pkgraph.errors import InputError, StateError
from pkgraph.shop.admin import ShopAdmin
from pkgraph.shop.model_arguments import parse_model, parse_pair_scores
from pkgraph.shop.types import Input, ModelArgument, Names, Pairs, PairScores

if TYPE_CHECKING:
    from pkgraph.pipeline.load import PreparedLoad


class BuildMethods(ShopAdmin):
    """Loading, forgetting, training, completing and rolling back."""

    def load(
        self,
        *inputs: Input,
        dry_run: bool = False,
        full_catalog: bool = False,
        force: bool = False,
        encoding: str | None = None,
        decimal: Literal["point", "comma"] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        map: Pairs = (),
        meanings: Pairs = (),
        keep_columns: Names = None,
    ) -> pd.DataFrame:
        """Load platform exports, plain tables or frames into the graph.

        Args:
            *inputs: File paths or frames. Each is recognised by its header.
            dry_run: Whether to check the inputs and write nothing.
            full_catalog: Whether to retire the products that the inputs do not name.
            force: Whether to retire over a fifth of the catalog, let an older export override a newer one, or
                continue after an unfinished load or a lost database.
            encoding: The encoding of text files. The default is UTF-8.
            decimal: The decimal mark, for a file in which it is ambiguous.
            date_order: The order of day and month, for a file in which it is ambiguous.
            map: For pkgraph's column names, those that the files use. The home remembers them.
            meanings: For a status, event or stock value, what it means. The home remembers them.
            keep_columns: Further catalog columns to keep as properties. The home remembers them.

        Returns:
            A row for each input, with the numbers of rows used and skipped, and the reasons.

        Raises:
            PkgraphError: An input is invalid or ambiguous, or another command is writing. Nothing was written.
        """
        with self._prepare_load(
            inputs,
            dry_run=dry_run,
            full_catalog=full_catalog,
            force=force,
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            map=map,
            meanings=meanings,
            keep_columns=keep_columns,
        ) as load:
            if not dry_run:
                load.write_to_graph()
            return load.summary

    def forget(
        self,
        *,
        customers: str | Iterable[str] = (),
        before: date | str | None = None,
        load: int | None = None,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Delete behaviour permanently, or undo one load. Give exactly one of the first three arguments.

        Args:
            customers: Customer ids or e-mail addresses, as the files have them.
            before: A day. Sessions that ended before it are deleted.
            load: The number of the load to undo.
            dry_run: Whether to count what would be deleted, and delete nothing.

        Returns:
            One row with the numbers of deleted sessions, lines and links.

        Raises:
            PkgraphError: The arguments are invalid, or another command is writing.
        """
        from pkgraph.pipeline import forget

        customer_ids = [customers] if isinstance(customers, str) else list(customers)
        request = forget.parse_forget_request(customer_ids, before, load)
        with self._database.serialize_writes():
            return forget.forget_data(self._database, request, dry_run)

    def train(
        self,
        model: ModelArgument | None = None,
        *,
        seed: int | None = None,
        device: str | None = None,
        settings: Mapping[str, Any] | None = None,
        relations: Names = None,
        pair_scores: PairScores | None = None,
        update: bool = False,
    ) -> pd.DataFrame:
        """Train a model on the data in the graph, and save it in the home.

        Args:
            model: The name of a model, or an object that follows `CustomModel`. The default is "auto".
            seed: The random seed. The default is 0.
            device: "auto" (the default), "cpu" or "cuda".
            settings: Model settings, with the keys of `--set`.
            relations: The relations for which the default model trains a ranker. The default is all.
            pair_scores: A further feature for those rankers: an object that follows `CustomModel`, or a file or frame
                of `source_id`, `target_id`, `score` and optionally `relation`. A table leaks the rankers' labels if it
                is computed from the shop's sessions or links.
            update: Whether to resume from the last model, with its options for the arguments that are None.

        Returns:
            A row for each relation, with its number of examples and its validation score.

        Raises:
            PkgraphError: An argument is invalid, nothing is loaded, or training diverged.
        """
        from pkgraph.pipeline import update_options

        config = update_options.resolve_training_config(
            self.home, update, parse_model(model), seed, settings, relations, parse_pair_scores(pair_scores)
        )
        self._database.require_loaded_graph()
        from pkgraph.pipeline import train

        with self._database.serialize_writes():
            return train.train_model(
                self._database, config, update_options.resolve_device_name(self.home, update, device)
            )

    def complete(
        self,
        relations: Names = None,
        *,
        top: int | None = None,
        min_score: float | None = None,
        novel_only: bool | None = None,
        diverse: bool | None = None,
        update: bool = False,
        device: str | None = None,
    ) -> pd.DataFrame:
        """Score the whole catalog with the current model, and publish the lists as a new run.

        Args:
            relations: The relations whose inferred edges are replaced. The default is all.
            top: The length of a list. The default is 10.
            min_score: The minimum score of an edge. The default depends on the model, and 0 keeps every candidate.
            novel_only: Whether to omit the pairs that a session or an observed edge joins.
            diverse: Whether to spread each list of complements over categories.
            update: Whether to score only the lists whose data changed, and rewrite only those that differ. An
                argument that is None then takes each relation's last value.
            device: "auto" (the default), "cpu" or "cuda".

        Returns:
            A row for each relation, with its numbers of lists and edges.

        Raises:
            PkgraphError: An argument or a rule is invalid, or no model is trained.
        """
        config = ListConfig.from_options(relations, top, min_score, novel_only, diverse, update)
        self._database.require_loaded_graph()
        from pkgraph.pipeline import update_options
        from pkgraph.pipeline.lists import complete

        with self._database.serialize_writes():
            device = update_options.resolve_device_name(self.home, update, device)
            return complete.complete_lists(self._database, config, device)

    def run(
        self,
        *inputs: Input,
        model: ModelArgument | None = None,
        seed: int | None = None,
        device: str | None = None,
        settings: Mapping[str, Any] | None = None,
        relations: Names = None,
        pair_scores: PairScores | None = None,
        top: int | None = None,
        min_score: float | None = None,
        novel_only: bool | None = None,
        diverse: bool | None = None,
        update: bool = False,
        **load_options: Any,
    ) -> pd.DataFrame:
        """Call `load`, `train` and `complete`, after checking every argument.

        Args:
            *inputs: As for `load`.
            model: As for `train`.
            seed: As for `train`.
            device: As for `train` and `complete`.
            settings: As for `train`.
            relations: As for `train` and `complete`.
            pair_scores: As for `train`.
            top: As for `complete`.
            min_score: As for `complete`.
            novel_only: As for `complete`.
            diverse: As for `complete`.
            update: As for `train` and `complete`. Each file also takes the options with which it was last loaded.
            **load_options: The keyword arguments of `load`.

        Returns:
            The result of `complete`, or of `load` for a dry run.

        Raises:
            PkgraphError: As for the three methods.
        """
        from pkgraph.models import lifecycle
        from pkgraph.pipeline import end_to_end, train, update_options

        training_config = update_options.resolve_training_config(
            self.home, update, parse_model(model), seed, settings, relations, parse_pair_scores(pair_scores)
        )
        list_config = ListConfig.from_options(relations, top, min_score, novel_only, diverse, update)
        device = update_options.resolve_device_name(self.home, update, device)
        lifecycle.check_device(training_config, device)
        if train.is_distributed():
            raise InputError("Only `train` runs under torchrun. Run `load` before it and `complete` after it.")
        with self._prepare_load(inputs, **load_options, update=update) as load:
            if load_options.get("dry_run"):
                return load.summary
            return end_to_end.run_all_stages(self._database, load, training_config, list_config, device)

    def list_runs(self) -> pd.DataFrame:
        """List the last five runs, which `restore_run` can publish again.

        Returns:
            A row for each run, oldest first: `run`, `state` ("current", "kept" or "not finished"), `finished`,
            `model`, `load`, `relations`, and the numbers of `lists` and `edges` that it first published.

        Raises:
            PkgraphError: Nothing is loaded.
        """
        from pkgraph.pipeline.lists import rollback

        return rollback.list_runs(self._database)

    def restore_run(self, run: int | None = None) -> pd.DataFrame:
        """Publish a kept run again under the current stock and rules, and make its model the current one.

        Args:
            run: The number of the run. The default is the run before the current one.

        Returns:
            The result of `list_runs` afterwards.

        Raises:
            PkgraphError: The run is not kept, or another command is writing.
        """
        from pkgraph.pipeline.lists import rollback

        with self._database.serialize_writes():
            return rollback.restore_run(self._database, run)

    @contextmanager
    def _prepare_load(
        self, inputs: tuple[Input, ...], keep_columns: Names = None, **options: Any
    ) -> Iterator["PreparedLoad"]:
        from pkgraph.pipeline.load import prepare_load
        from pkgraph.pipeline.load_options import LoadOptions

        if self.home.read_settings().is_demo:
            raise StateError(
                f"The home {self.home.path} holds the demo's data, which would mix with yours. "
                "Set PKGRAPH_HOME to a new folder, or run `pkgraph db stop` and delete this one."
            )
        column_names = [keep_columns] if isinstance(keep_columns, str) else list(keep_columns or ())
        load_options = LoadOptions(keep_columns=column_names, **options)
        with self._database.serialize_writes(), prepare_load(self._database, inputs, load_options) as load:
            yield load

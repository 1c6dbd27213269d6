"""The argument types that several methods of `Shop` accept."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import pandas as pd

from pkgraph.models.custom.protocol import CustomModel
from pkgraph.shop.admin import PathLike

Input: TypeAlias = PathLike | pd.DataFrame
ModelArgument: TypeAlias = str | CustomModel
ModelArguments: TypeAlias = ModelArgument | Iterable[ModelArgument] | None
PairScores: TypeAlias = Input | CustomModel
Names: TypeAlias = str | Iterable[str] | None
Pairs: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]

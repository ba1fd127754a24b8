"""The frames that the functions take."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, cast, overload

import polars as pl

Arguments = ParamSpec("Arguments")


class ArrowTable(Protocol):
    """Anything that exports an Arrow stream, such as a pandas frame or a pyarrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame: TypeAlias = pl.DataFrame | pl.LazyFrame
FrameLike: TypeAlias = Frame | ArrowTable


class FrameFunction(Protocol[Arguments]):
    """A function that answers a LazyFrame with a LazyFrame, and other tables with a DataFrame."""

    @overload
    def __call__(
        self, frame: pl.LazyFrame, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> pl.LazyFrame: ...

    @overload
    def __call__(
        self, frame: pl.DataFrame | ArrowTable, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> pl.DataFrame: ...


def frame_function(
    function: Callable[Concatenate[FrameLike, Arguments], Frame],
) -> FrameFunction[Arguments]:
    """Tell type checkers that a function keeps the laziness of its first argument."""
    return cast("FrameFunction[Arguments]", function)


def to_polars(frame: FrameLike, name: str = "frame") -> Frame:
    """Return a Polars frame; categoricals become Enums if they are ordered, and labels if not."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    is_column = len(getattr(frame, "shape", (0, 0))) == 1
    if is_column or not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(
            f"{name} must be a Polars DataFrame or LazyFrame, a pandas DataFrame or an Arrow "
            f"table, not {type(frame).__name__}; build one with pl.DataFrame(...)"
        )
    import pyarrow as pa

    table = pa.table(frame)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    unnamed = [name for name in index if isinstance(name, str) and name.startswith("__index_level")]
    table = table.drop_columns(unnamed).unify_dictionaries()
    converted = pl.DataFrame(table)
    for position, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            column = table.column(position).combine_chunks()
            names = pl.Series(
                [str(value) for value in column.dictionary.to_pylist()], dtype=pl.String
            )
            levels = names.cast(pl.Enum(names) if field.type.ordered else pl.Categorical)
            converted = converted.with_columns(
                levels.gather(pl.Series(column.indices)).alias(field.name)
            )
    return converted

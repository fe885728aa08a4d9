"""A fitted model as a torch module or an ONNX file. Both run the functions that `predict` runs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._common.files import replacing
from .._common.optional import require
from .arrays import Array, Arrays, namespace
from .columns.categories import Categories
from .columns.coding import Coding
from .columns.column import GAPS
from .columns.encoding import encode
from .columns.preprocessor import Preprocessor
from .columns.projection import project
from .mlp import Layer, mean_output

if TYPE_CHECKING:
    import torch

#: Turns the networks' mean output into what the user gets, given arrays of the output's library.
type Readout = Callable[[Array, Arrays], Array]


@dataclass(frozen=True)
class Pipeline:
    """All that lies between X and the prediction."""

    names: list[str]
    coding: Coding
    preprocessor: Preprocessor
    layers: list[Layer]
    readout: Readout
    readout_arrays: Arrays

    def arrays(self) -> Arrays:
        """Return everything after the coding, in one dict."""
        parts = {
            "encoding": self.preprocessor.encoding,
            "projection": self.preprocessor.projection,
            "weights": {str(depth): layer[0] for depth, layer in enumerate(self.layers)},
            "bias": {str(depth): layer[1] for depth, layer in enumerate(self.layers)},
            "readout": self.readout_arrays,
        }
        return {f"{part}_{name}": array for part, named in parts.items() for name, array in named.items()}


def _predict(arrays: Arrays, table: Array, *, readout: Readout, double: bool) -> Array:
    """Run the model on a table, in its precision, or preprocess it in `double` precision."""
    xp = namespace(table)

    def part(prefix: str, dtype: Any) -> Arrays:
        return {
            name.removeprefix(prefix): xp.astype(array, dtype)
            if xp.isdtype(array.dtype, "real floating")
            else array
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    dtype = table.dtype if xp.isdtype(table.dtype, "real floating") else xp.float64
    first = xp.float64 if double else dtype
    inputs = project(part("projection_", first), encode(part("encoding_", first), xp.astype(table, first)))
    layers = list(zip(part("weights_", dtype).values(), part("bias_", dtype).values(), strict=True))
    return readout(mean_output(layers, xp.astype(inputs, dtype)), part("readout_", dtype))


def _run_module(arrays: Arrays, X: Array, **options: Any) -> Array:
    return _predict(arrays, X[:, arrays["columns"]] if "columns" in arrays else X, **options)


def as_module(pipeline: Pipeline) -> torch.nn.Module:
    """Return a module that takes a numeric X."""
    from .._common.module import ArrayModule

    coding, arrays = pipeline.coding, pipeline.arrays()
    if others := sorted({position for position, coder in coding.coders if coder is not None}):
        kinds = " or ".join(sorted({coding.kinds[position] for position in others}))
        raise ValueError(
            f"A torch module takes numbers, but the columns {[pipeline.names[at] for at in others]} are "
            f"{kinds}. Encode them before fitting, or use to_onnx, which takes categories."
        )
    if coding.owners().tolist() != list(range(len(coding.kinds))):
        arrays["columns"] = coding.owners()
    options: dict[str, Any] = {"readout": pipeline.readout, "double": pipeline.preprocessor.needs_double}
    return ArrayModule(partial(_run_module, **options), arrays)


def write_onnx(pipeline: Pipeline, path: str | os.PathLike[str], labels: np.ndarray | None) -> None:
    """Trace the model from its raw columns, and write it."""
    coding = pipeline.coding
    for name, kind in zip(pipeline.names, coding.kinds, strict=True):
        if kind in ("datetime", "text"):
            raise ValueError(
                f"Column {name!r} is of the kind {kind!r}, which the ONNX file can't express. Turn it into "
                "numbers or name it in categorical_features, and fit again."
            )
    ndx = require("ndonnx", "onnx")
    number = ndx.float32 if coding.single else ndx.float64
    if coding.framed:
        types = [ndx.utf8 if position in coding.textual else number for position in range(len(coding.kinds))]
        inputs = {
            name: ndx.argument(shape=("rows", 1), dtype=one)
            for name, one in zip(pipeline.names, types, strict=True)
        }
        columns = list(inputs.values())
    else:
        inputs = {"X": ndx.argument(shape=("rows", len(coding.kinds)), dtype=number)}
    if not coding.framed and not coding.coders:
        table = ndx.take(inputs["X"], ndx.asarray(coding.owners()), axis=1)
    else:
        columns = (
            columns if coding.framed else [inputs["X"][:, at : at + 1] for at in range(len(coding.kinds))]
        )
        plain: list[tuple[int, Any]] = [(position, None) for position in coding.numeric]
        table = ndx.concat([_coded(ndx, columns[at], coder) for at, coder in plain + coding.coders], axis=1)
    arrays = {name: ndx.asarray(np.array(array)) for name, array in pipeline.arrays().items()}
    result = _predict(arrays, ndx.astype(table, ndx.float64), readout=pipeline.readout, double=True)
    outputs = {"prediction" if labels is None else "probabilities": result}
    if labels is not None and not getattr(pipeline.readout, "keywords", {}).get("multilabel"):
        outputs["label"] = ndx.take(ndx.asarray(np.array(labels.tolist())), ndx.argmax(result, axis=1))
    # An input may well be called "label".
    outputs = {name + "_" * (name in inputs): output for name, output in outputs.items()}
    model = ndx.build(inputs, outputs)
    with replacing(path) as file:
        file.write(model.SerializeToString())


def _coded(ndx: Any, column: Array, coder: Categories | None) -> Array:
    """Return a column's part of the table. Its codes are looked up in tables that the coder fills."""
    from ndonnx.extensions import static_map

    if coder is None and column.dtype == ndx.utf8:
        gaps = {spelled: 1 for gap in GAPS for spelled in (gap, gap.upper(), gap.title())}
        column = ndx.where(static_map(column, gaps, 0) > 0, ndx.asarray("NaN"), column)
    if coder is None:
        return ndx.astype(column, ndx.float64)
    gap = coder.codes.get(None, -1)
    if column.dtype == ndx.utf8:
        # ONNX Runtime turns Python's gaps into these words.
        keys: dict[Any, int] = dict.fromkeys(["", "None", "nan", "<NA>"], gap)
        keys |= {str(float(level)): code for level, code in coder.codes.items() if isinstance(level, int)}
        codes = static_map(column, keys | {str(level): code for level, code in coder.codes.items()}, -1)
    else:
        keys = {float(level): code for level, code in coder.codes.items() if isinstance(level, int | float)}
        codes = static_map(ndx.astype(column, ndx.float64), keys or {0.0: -1}, -1)
        codes = ndx.where(ndx.isnan(column), gap, codes)
    slots, effects = coder.by_code(np.arange(-1, coder.size))
    rows = codes[:, 0] + 1
    hot = ndx.take(ndx.asarray(slots.astype(np.int64)), rows)[:, None] == ndx.asarray(
        np.arange(coder.slots + coder.spare)
    )
    parts = [hot, ndx.take(ndx.asarray(effects[:, 0]), rows, axis=0)]
    used = (coder.slots + coder.spare, effects.shape[2])
    return ndx.concat(
        [ndx.astype(part, ndx.float64) for part, width in zip(parts, used, strict=True) if width], axis=1
    )

"""Each column's contribution to an output: integrated gradients, from the mean row to the row itself.

Along each piece of that path, a ReLU is replaced by its chord. The contributions then add up to the change
in the output exactly, however few the pieces are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from .columns.encoding import sources
from .columns.preprocessor import Preprocessor
from .columns.projection import fold
from .mlp import Layer, affine, mean_output

PIECES = 4
# A model is summarised on this many rows, times outputs; on no fewer than the second.
SUMMARY_CELLS, MIN_SUMMARY_ROWS = 256, 32


class Explanation(Bunch):
    """A Bunch whose attribute ``values`` is its item, where it would be the method of a dict."""

    values = property(lambda self: self["values"])


@dataclass(frozen=True)
class Summary:
    """What contributions are like on the training rows."""

    means: np.ndarray  # (columns, outputs)
    importances: np.ndarray


class Explainer:
    """The contributions of one model. `owners` has the column of X that each of the table's comes from."""

    def __init__(
        self, preprocessor: Preprocessor, layers: list[Layer], owners: np.ndarray, n_columns: int
    ) -> None:
        self.mean, self.layers = preprocessor.projection["mean"], layers
        # It acts on the encoded columns less their mean, so its bias is that of the mean row.
        self.first = fold(preprocessor.projection, layers[0])[0]
        owners = owners[sources(preprocessor.encoding, len(owners))]
        self.members = sparse.csr_array(
            (np.ones(len(owners)), (owners, range(len(owners)))), (n_columns, len(owners))
        )

    def base(self) -> np.ndarray:
        """Return the output for the mean row."""
        return mean_output(
            [(self.first, self.layers[0][1]), *self.layers[1:]], np.zeros((1, len(self.mean)))
        )[0]

    def contributions(self, features: Any, dtype: type = np.float64) -> np.ndarray:
        """Return (rows, columns, outputs) for encoded rows."""
        first, *rest = (
            (W.astype(dtype, copy=False), b) for W, b in [(self.first, self.layers[0][1]), *self.layers[1:]]
        )
        changes = ((features.toarray() if sparse.issparse(features) else features) - self.mean).astype(dtype)
        slopes: np.ndarray = np.eye(self.layers[-1][1].shape[2], dtype=dtype)[None, None]
        if rest:
            # The axes are the points of the path, the networks, the rows, the outputs and the units.
            before = (
                np.linspace(0, 1, PIECES + 1, dtype=dtype)[:, None, None, None] * (changes @ first[0])
                + first[1]
            )
            chords = []
            for layer in rest:
                after = np.maximum(before, 0)
                run = np.diff(before, axis=0)
                chords.append(
                    np.divide(np.diff(after, axis=0), run, out=(after[1:] > 0).astype(dtype), where=run != 0)
                )
                before = affine(layer, after)
            slopes = rest[-1][0].mT[:, None] * chords[-1][..., None, :]
            for (weights, _), chord in zip(rest[-2::-1], chords[-2::-1], strict=True):
                slopes = _times(slopes, weights) * chord[..., None, :]
            slopes = slopes.mean(0)
        terms = _times(slopes, first[0]).mean(0) * changes[:, None]
        sums = self.members @ terms.reshape(-1, terms.shape[2]).T
        return sums.reshape(-1, *terms.shape[:2]).transpose(1, 0, 2)

    def summarise(self, features: np.ndarray) -> Summary:
        """Return the mean contributions, and each column's share of their mean distance from that."""
        values = self.contributions(features, np.float32)
        sizes = abs(values - values.mean(0)).mean((0, 2))
        return Summary(
            values.mean(0), sizes / sizes.sum() if sizes.sum() > 0 else np.full(len(sizes), 1 / len(sizes))
        )


def summary_rows(layers: list[Layer]) -> int:
    """Return on how many rows to summarise a model."""
    return max(MIN_SUMMARY_ROWS, SUMMARY_CELLS // layers[-1][1].shape[2])


def _times(slopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Carry slopes from a layer's units to its inputs, with one product for all rows and outputs."""
    product = slopes.reshape(*slopes.shape[:-3], -1, slopes.shape[-1]) @ weights.mT
    return product.reshape(*product.shape[:-2], *slopes.shape[-3:-1], -1)

"""Damped inverses of Gram matrices, kept in diagonal blocks so that cost grows linearly with width."""

from typing import Any

import numpy as np

from ..arrays import Array, namespace

# Columns a block. Each block of a ReLU layer holds its few dominant directions, which is what matters.
BLOCK = 400
# This many inputs stay in one: a column and its bins say much the same, and apart their steps overshoot.
WHOLE_INPUTS = 1000
# LAPACK inverts blocks up to this size. Larger ones are halved, as products run many times as fast.
SMALL_BLOCK = 40
# High, so that of a sparse X only the columns that dominate are held back.
SPARSE_DAMPING = 4.0


def gram_blocks(matrix: Array, *, are_inputs: bool = False) -> list[Array]:
    """Return the diagonal blocks of matrixᵀ matrix."""
    width = matrix.shape[-1]
    size = width if are_inputs and width <= WHOLE_INPUTS else -(-width // -(-width // BLOCK))
    parts = (matrix[..., start : start + size] for start in range(0, width, size))
    return [part.mT @ part for part in parts]


def identity(matrix: Array) -> Array:
    """Return the identity matrix that can be added to a square one."""
    return namespace(matrix).eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)


def invert(matrix: Array) -> Array:
    """Invert positive definite matrices."""
    if not isinstance(matrix, np.ndarray):
        return namespace(matrix).linalg.inv_ex(matrix).inverse  # with no error code for the host to wait on
    factor = _inverse_factor(matrix)
    return factor.mT @ factor


def _inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """Return the inverse of the Cholesky factor, by halves. The same for the inverse itself is unstable."""
    if matrix.shape[-1] <= SMALL_BLOCK:
        try:
            return np.linalg.inv(np.linalg.cholesky(matrix))
        except np.linalg.LinAlgError:  # training has overflowed, which its end reports
            return matrix * np.nan
    half, factor = matrix.shape[-1] // 2, np.zeros_like(matrix)
    factor[:, :half, :half] = upper = _inverse_factor(matrix[:, :half, :half])
    mixed = matrix[:, half:, :half] @ upper.mT
    factor[:, half:, half:] = lower = _inverse_factor(matrix[:, half:, half:] - mixed @ mixed.mT)
    factor[:, half:, :half] = -lower @ (mixed @ upper)
    return factor


class BlockInverse:
    """(G + (damping · mean(diag G) + shift) I)⁻¹ of a G in blocks."""

    def __init__(self, blocks: list[Array], damping: float, shift: float) -> None:
        self.blocks = []
        for block in blocks:
            level = namespace(block).linalg.diagonal(block).mean(1)[:, None, None]
            self.blocks.append(invert(block + (damping * level + shift) * identity(block)))

    def __matmul__(self, right: Array) -> Array:
        if len(self.blocks) == 1:
            return self.blocks[0] @ right
        size = self.blocks[0].shape[-1]
        pieces = [block @ right[:, at * size : (at + 1) * size] for at, block in enumerate(self.blocks)]
        return namespace(right).concat(pieces, axis=1)


class DiagonalInverse:
    """The same for a G of which only the diagonal is known, as (group, 1, columns)."""

    def __init__(self, diagonal: Array, damping: float, shift: float) -> None:
        self.factors = (
            1 / (diagonal + (damping / diagonal.shape[2] * diagonal.sum(2, keepdims=True) + shift))
        ).mT

    def __matmul__(self, right: Array) -> Array:
        return self.factors * right


def column_sums(matrix: Any, power: int) -> np.ndarray:
    """Sum a power of a CSR matrix's entries, as (1, 1, columns). Squares give the Gram matrix's diagonal."""
    return np.bincount(matrix.indices, matrix.data**power, matrix.shape[1]).astype(np.float32)[None, None]


def sparse_inverse(diagonal: np.ndarray) -> DiagonalInverse:
    """Damp by the column of a typical entry. The mean column is nearly empty, and would favour rare ones."""
    typical = float(np.square(diagonal).sum() / (diagonal.sum() + 1e-8))
    return DiagonalInverse(diagonal, 0.0, SPARSE_DAMPING * typical + 1e-8)

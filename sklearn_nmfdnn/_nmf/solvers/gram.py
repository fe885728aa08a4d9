"""Damped inverses of Gram matrices, kept in diagonal blocks so that cost grows linearly with width."""

import torch
from torch import Tensor

# Columns a block. Each block of a ReLU layer holds its few dominant directions, which is what matters.
BLOCK = 400
# Keeps the Gram matrix of constant columns invertible.
MIN_SHIFT = 1e-8
# High, so that of a sparse X only the columns that dominate are held back.
SPARSE_DAMPING = 10.0


def gram_blocks(matrix: Tensor) -> list[Tensor]:
    """Return the diagonal blocks of matrixᵀ matrix."""
    return [block.mT @ block for block in matrix.chunk(-(-matrix.shape[-1] // BLOCK), -1)]


def _invert(matrix: Tensor) -> Tensor:
    """Invert positive definite matrices."""
    if matrix.is_cpu:
        return torch.cholesky_inverse(torch.linalg.cholesky_ex(matrix).L)
    # Twice the work, but a GPU does not wait for the host to read an error code.
    return torch.linalg.inv_ex(matrix).inverse


class BlockInverse:
    """(G + (damping · mean(diag G) + shift) I)⁻¹ of a G in blocks."""

    def __init__(self, blocks: list[Tensor], damping: float, shift: float = MIN_SHIFT) -> None:
        self.blocks = []
        for block in blocks:
            damped = block.clone()
            diagonal = damped.diagonal(dim1=-2, dim2=-1)
            diagonal += diagonal.mean(-1, keepdim=True).mul_(damping).add_(shift)
            self.blocks.append(_invert(damped))

    def __matmul__(self, right: Tensor) -> Tensor:
        if len(self.blocks) == 1:
            return torch.bmm(self.blocks[0], right)
        pieces = right.chunk(len(self.blocks), -2)
        return torch.cat([torch.bmm(*pair) for pair in zip(self.blocks, pieces, strict=True)], -2)


class DiagonalInverse:
    """The same for a G of which only the diagonal is known, as (group, 1, columns)."""

    def __init__(self, diagonal: Tensor, damping: float, shift: float = MIN_SHIFT) -> None:
        self.factors = (diagonal + damping * diagonal.mean(-1, keepdim=True) + shift).reciprocal().mT

    def __matmul__(self, right: Tensor) -> Tensor:
        return self.factors * right


def column_sums(matrix: Tensor, power: int) -> Tensor:
    """Sum a power of a CSR matrix's entries, as (1, 1, columns). Squares give the Gram matrix's diagonal."""
    sums = matrix.values().new_zeros(matrix.shape[1])
    return sums.index_add_(0, matrix.col_indices(), matrix.values() ** power).view(1, 1, -1)


def sparse_inverse(diagonal: Tensor) -> DiagonalInverse:
    """Damp by the column of a typical entry. The mean column is nearly empty, and would favour rare ones."""
    typical = diagonal.square().sum() / (diagonal.sum() + MIN_SHIFT)
    return DiagonalInverse(diagonal + SPARSE_DAMPING * typical, 0.0)

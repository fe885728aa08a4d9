"""Damped inverses of Gram matrices, kept in diagonal blocks so that cost grows linearly with width."""

import torch
from torch import Tensor

# Columns a block. Each block of a ReLU layer holds its few dominant directions, which is what matters.
BLOCK = 400
# Keeps the Gram matrix of constant columns invertible.
MIN_SHIFT = 1e-8


def gram_blocks(matrix: Tensor) -> list[Tensor]:
    """Return the diagonal blocks of matrixᵀ matrix."""
    return [block.mT @ block for block in matrix.chunk(-(-matrix.shape[-1] // BLOCK), -1)]


class BlockInverse:
    """(G + damping · mean(diag G) · I)⁻¹ of a G in blocks."""

    def __init__(self, blocks: list[Tensor], damping: float) -> None:
        self.blocks = []
        for block in blocks:
            damped = block.clone()
            diagonal = damped.diagonal(dim1=-2, dim2=-1)
            diagonal += diagonal.mean(-1, keepdim=True).mul_(damping).add_(MIN_SHIFT)
            # The `_ex` forms don't make a GPU wait for the host to read an error code.
            factor = torch.linalg.cholesky_ex(damped).L
            identity = torch.eye(block.shape[-1], device=block.device)
            root = torch.linalg.solve_triangular(factor, identity, upper=False)
            self.blocks.append(root.mT @ root)

    def __matmul__(self, right: Tensor) -> Tensor:
        if len(self.blocks) == 1:
            return torch.bmm(self.blocks[0], right)
        pieces = right.chunk(len(self.blocks), -2)
        return torch.cat([torch.bmm(*pair) for pair in zip(self.blocks, pieces, strict=True)], -2)


class DiagonalInverse:
    """The same for a G of which only the diagonal is known, as (group, 1, columns)."""

    def __init__(self, diagonal: Tensor, damping: float) -> None:
        self.factors = (diagonal + damping * diagonal.mean(-1, keepdim=True) + MIN_SHIFT).reciprocal().mT

    def __matmul__(self, right: Tensor) -> Tensor:
        return self.factors * right

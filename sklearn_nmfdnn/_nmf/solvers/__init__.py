"""Solvers, one a file: one step on one batch, without autograd."""

from .base import Problem, Solver
from .classic import ClassicSolver
from .damped import DampedSolver

__all__ = ["SOLVERS", "Problem", "Solver"]

SOLVERS: dict[str, type[Solver]] = {"damped": DampedSolver, "classic": ClassicSolver}

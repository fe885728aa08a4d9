"""Solvers, one a file: one step on one batch, on the array API and without autograd."""

from .base import Memory, Problem, Solver
from .classic import ClassicSolver
from .damped import DampedSolver

__all__ = ["SOLVERS", "Memory", "Problem", "Solver"]

SOLVERS: dict[str, type[Solver]] = {"damped": DampedSolver, "classic": ClassicSolver}

"""What the non-negative Z step adds, against a plain backward pass in the same solver.

    python benchmarks/z_step.py DATA [--seeds 2]

The tables, splits and errors are those of tables.py. Each figure is the error with the Z step over the
error without, so below 1 the Z step pays.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.stats import gmean
from tables import measure, ours
from threadpoolctl import threadpool_limits

from sklearn_nmfdnn._nmf.solvers import damped


def unbounded(inputs, residual, inverse):
    return (residual @ inverse) * (inputs > 0)


NO_BOUND = patch.object(damped, "non_negative_residual", unbounded)
TRANSPOSE = patch.object(damped.DampedSolver, "_pseudo_inverse", staticmethod(lambda weights, _: weights.mT))
LONG_STEPS = patch.object(damped, "HIDDEN_STEP", 4 * damped.HIDDEN_STEP)
CASES = {
    "default": ({}, []),
    "hidden steps four times as long": ({}, [LONG_STEPS]),
    "eight layers of 64": ({"hidden_layer_sizes": (64,) * 8}, []),
}


def errors(tables, seeds, parameters, patches):
    with ExitStack() as stack:
        for change in patches:
            stack.enter_context(change)
        makers = [ours(random_state=seed, **parameters) for seed in range(seeds)]
        return 0.01 + np.array([[measure(make, *table)["error"] for make in makers] for table in tables])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    files = map(np.load, sorted((args.data / "tabular").glob("*.npz")))
    tables = [(data["X"], data["y"], str(data["task"]) == "classification") for data in files]
    with threadpool_limits(1):
        for name, (parameters, patches) in CASES.items():
            whole, no_bound, plain = (
                errors(tables, args.seeds, parameters, patches + removed)
                for removed in ([], [NO_BOUND], [NO_BOUND, TRANSPOSE])
            )
            print(
                f"{name:32} to W⁺ without Ẑ ≥ 0: {gmean(whole / no_bound, None):.3f}, "
                f"to a plain backward pass: {gmean(whole / plain, None):.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

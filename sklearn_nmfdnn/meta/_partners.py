"""Which column is each variable's own last value, judged by contents and never by position.

In a slow series a variable mostly keeps its value, even one that never changed in the examples. So
targets and columns are paired one to one, with the fewest disagreements. In a fast system a partner is
just some similar column, and the LSTM has learned when to ignore it.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment


def find_partners(
    z: np.ndarray, y: np.ndarray, weight: np.ndarray, eligible: np.ndarray, column_keys: np.ndarray
) -> np.ndarray:
    """Return a mask, (targets, columns), with at most one partner for each target and each column.

    ``column_keys`` are equal for identical columns, which go to their targets in order.
    """
    agreement = (weight * (2 * y - 1)) @ np.sign(z)
    agreement[~eligible] = -weight.sum(axis=1).max() - 1
    targets, columns = linear_sum_assignment(agreement, maximize=True)

    order, by_key = np.argsort(column_keys[columns], kind="stable"), np.argsort(column_keys, kind="stable")
    keys = column_keys[columns][order]
    earlier_twins = np.arange(len(keys)) - keys.searchsorted(keys)
    partners = np.zeros_like(eligible)
    partners[targets[order], by_key[column_keys[by_key].searchsorted(keys) + earlier_twins]] = True
    return partners & eligible

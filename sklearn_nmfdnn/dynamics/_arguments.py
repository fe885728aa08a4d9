"""The forms in which users pass runs, names and perturbations, brought to one."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd


def is_frame(table: Any) -> bool:
    """Tell whether this is a DataFrame of any library."""
    return hasattr(table, "columns")


def as_pandas(table: Any) -> Any:
    """Return a DataFrame of any library as one of pandas, and anything else as it is."""
    if isinstance(table, pd.DataFrame) or not is_frame(table):
        return table
    import narwhals

    frame = narwhals.from_native(table, eager_only=True)
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})


def like(table: Any, values: np.ndarray, names: Sequence[Any], index: Any = None) -> Any:
    """Return values as a DataFrame of the library that ``table`` is from."""
    if isinstance(table, pd.DataFrame):
        return pd.DataFrame(values, index, list(names))
    import narwhals

    library = narwhals.get_native_namespace(table)
    return narwhals.from_dict(dict(zip(names, values.T, strict=True)), backend=library).to_native()


def is_single_run(series: Any) -> bool:
    """Tell one run from a list of runs."""
    if not isinstance(series, list | tuple):
        return len(getattr(series, "shape", ())) <= 2
    return len(series) > 0 and len(getattr(series[0], "shape", None) or np.shape(series[0])) < 2


def as_arrays(series: Any) -> tuple[list[np.ndarray], list[Any] | None]:
    """Return the runs as numeric arrays with the same columns, and the columns' names if they have any."""
    if isinstance(series, str):
        raise TypeError(
            f"Expected runs of states, not the text {series[:40]!r}. Read a file with read_series."
        )
    runs = [as_pandas(run) for run in ([series] if is_single_run(series) else series)]
    if not runs:
        raise ValueError("The series has no run.")
    names = list(runs[0].columns) if is_frame(runs[0]) else None
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise ValueError(f"The variable {repeated[0]!r} has more than one column.")
    arrays: list[np.ndarray] = []
    for number, run in enumerate(runs):
        if names and is_frame(run) and list(run.columns) != names:
            if odd := set(run.columns) ^ set(names):
                raise ValueError(f"Runs 0 and {number} differ in their variables: {min(odd, key=str)!r}.")
            run = run[names]
        arrays.append(as_numbers(run, f"Run {number}"))
        if arrays[-1].ndim != 2 or arrays[-1].shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"Run {number} has shape {arrays[-1].shape}. Each run needs a row for each time point, "
                "and the same columns as the others."
            )
    return arrays, names


def as_numbers(table: Any, what: str) -> np.ndarray:
    """Return a table as a numeric array, with NaN for each kind of missing value."""
    array = np.asarray(table)
    if array.dtype.kind in "biuf":
        return array
    try:
        return np.where(pd.isna(array), np.nan, array.astype(object)).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} holds something other than numbers: {error}.") from None


def are_bits(values: Any) -> bool:
    """Tell whether all values that are not missing are 0 or 1."""
    array = np.asarray(values, float)
    return bool(((array == 0) | (array == 1) | np.isnan(array)).all())


def select_columns(table: Any, names: Sequence[Hashable], what: str) -> np.ndarray:
    """Return the named columns as an array. Columns that are only numbered are taken as they come."""
    frame = as_pandas(table)
    if (
        is_frame(frame)
        and list(frame.columns) != list(names)
        and not isinstance(frame.columns, pd.RangeIndex)
    ):
        if missing := [name for name in names if name not in frame.columns]:
            raise ValueError(f"{what} has no column {missing[0]!r}.")
        frame = frame[list(names)]
    return as_numbers(frame, what)


def places_of(names: Any, variables: Sequence[Hashable], what: str) -> list[int]:
    """Return the column of each name, or of the one name."""
    places = {name: place for place, name in enumerate(variables)}
    names = as_list(names)
    if unknown := [name for name in names if name not in places]:
        raise ValueError(
            f"{what} names {unknown[0]!r}, which is not one of the variables. {hint(unknown, variables)}"
        )
    return [places[name] for name in names]


def as_list(names: Any) -> list[Any]:
    """Return several names, or one, as a list."""
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def hint(unknown: Sequence[Hashable], variables: Sequence[Hashable]) -> str:
    """Point to a variable that differs from an unknown name only in case, or else show the first few."""
    spelled = {str(name).lower() for name in unknown}
    near = [name for name in variables if str(name).lower() in spelled]
    return f"Did you mean {near[0]!r}?" if near else f"The variables begin {list(variables[:5])}."


def perturbations(perturbed: Any, n_runs: int, variables: Sequence[Hashable]) -> list[dict[int, Any]]:
    """Return, for each run, the columns of its perturbed variables and the value of each or ``None``."""
    if perturbed is None:
        return [{} for _ in range(n_runs)]
    is_mapping = isinstance(perturbed, Mapping)
    if n_runs == 1 and _is_one_entry(perturbed):
        entries = [perturbed]
    elif is_mapping and set(perturbed) <= set(range(n_runs)):
        entries = [perturbed.get(number) for number in range(n_runs)]
    elif not is_mapping and not isinstance(perturbed, str) and len(perturbed) == n_runs:
        entries = list(perturbed)
    else:
        raise ValueError(
            f"perturbed must be a list with an entry for each of the {n_runs} runs, or a dict whose keys "
            f"are runs from 0 to {n_runs - 1}, not {perturbed!r}."
        )
    result = []
    for entry in entries:
        places = [] if entry is None else places_of(entry, variables, "perturbed")
        values = list(entry.values()) if isinstance(entry, Mapping) else [None] * len(places)
        if wrong := [value for value in values if value not in (0, 1, None)]:
            raise ValueError(f"perturbed holds a variable at {wrong[0]!r}. Use 0, 1 or None.")
        result.append(dict(zip(places, values, strict=True)))
    return result


def _is_one_entry(perturbed: Any) -> bool:
    """Tell a single run's entry, such as ``["a"]`` or ``{"a": 0}``, from ``[["a"]]`` or ``{0: ["a"]}``."""
    if isinstance(perturbed, Mapping):
        return all(isinstance(value, int | float | np.number) for value in perturbed.values())
    return np.isscalar(perturbed) or all(np.isscalar(item) for item in perturbed)

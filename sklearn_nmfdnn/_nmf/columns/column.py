"""One column, whichever library it came from, and what its values mean."""

import datetime
import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ..._common.optional import pd

type Level = str | int | float | None

# Text that stands for a gap among numbers or dates, in lower case.
GAPS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "missing"}
)
_REALS: Any = (Real, np.bool_)
_TRUTHS = {"true": 1, "false": 0}
_NUMBERS = {"floating", "mixed-integer-float", "integer", "decimal", "boolean", "empty"}


def canonical(value: Any) -> Level:
    """Return the one form of a value: 7 for "7", 7 and 7.0, 1 for True, and None for a gap."""
    if isinstance(value, str):
        try:
            number = float(value.replace("_", "?"))  # Python alone takes 1_0 for ten
        except ValueError:
            return _TRUTHS.get(value.lower(), str(value) or None)
        if not math.isfinite(number):
            return None if math.isnan(number) else str(value)
        value = int(value) if value.isdecimal() else number
    if isinstance(value, _REALS):
        return None if value != value else int(value) if value % 1 == 0 else float(value)
    return None if pd.isna(value) is True else canonical(str(value))


@dataclass(frozen=True)
class Column:
    """Numbers, datetime64 or timedelta64 values, or else codes into a list of distinct values."""

    name: Any
    data: np.ndarray
    distinct: list[Any] | None = None
    declared: bool = False  # its type says that it is categorical
    zone: str | None = None  # its datetimes are UTC, and were given in this time zone

    @classmethod
    def of(cls, name: Any, values: Any, *, declared: bool = False) -> Column:
        """Read a numpy array or a pandas series."""
        if values.dtype == object:
            values = _typed(np.asarray(values))
        if isinstance(values.dtype, pd.DatetimeTZDtype):
            index = pd.DatetimeIndex(values)
            return cls(name, index.tz_convert(None).to_numpy(), None, declared, str(index.tz))
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biufmM":
            return cls(name, np.asarray(values), None, declared)
        if values.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds {values.tolist()[0]!r}.")
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:
            value = next(value for value in values.tolist() if not pd.api.types.is_hashable(value))
            raise TypeError(
                f"Column {name!r} holds {value!r}, but each cell of the argument must be a string, a date or "
                "a number. Spread it over several columns, or drop it."
            ) from None
        # The code of a gap, -1, finds the None at the end.
        return cls(name, codes.astype(np.int32), [*distinct.tolist(), None], declared)

    def take(self, rows: np.ndarray) -> Column:
        """Return some rows, with only the distinct values that they hold."""
        if self.distinct is None:
            return replace(self, data=self.data[rows])
        codes, used = pd.factorize(self.data[rows])
        return replace(self, data=codes.astype(np.int32), distinct=[self.distinct[code] for code in used])

    @cached_property
    def factors(self) -> tuple[np.ndarray, list[Any]]:
        """Codes, and the distinct values that they point to."""
        if self.distinct is not None:
            return self.data, self.distinct
        codes, distinct = pd.factorize(self.data, use_na_sentinel=False)
        return codes, (pd.Index(distinct) if self.is_time else distinct).tolist()

    @cached_property
    def levels(self) -> list[Level]:
        """The canonical form of each distinct value."""
        return [canonical(value) for value in self.factors[1]]

    @property
    def is_time(self) -> bool:
        """Whether it holds datetimes or durations."""
        return self.data.dtype.kind in "mM"

    @property
    def is_empty(self) -> bool:
        """Whether all its values are missing."""
        if self.distinct is None:
            return bool(pd.isna(self.data[0]) and pd.isna(self.data).all())
        return all(level is None for level in self.levels)

    def numbers(self, *, lenient: bool = False) -> np.ndarray:
        """Return numbers. Other text is a gap if it is a usual word for one, or if `lenient`."""
        if self.distinct is None and not self.is_time:
            return self.data
        for level in () if lenient and not self.is_time else self.levels:
            if isinstance(level, str) and level.strip().lower() not in GAPS:
                raise self.drifted("numeric", level)
        values = [np.nan if level is None or isinstance(level, str) else level for level in self.levels]
        return np.array(values, np.float64)[self.factors[0]]

    def keys(self) -> np.ndarray:
        """Return numbers that are equal where the values are."""
        if self.distinct is None:
            return seconds(self.data) if self.is_time else self.data
        keys = self.numbers(lenient=True)
        text = np.array([level if isinstance(level, str) else "" for level in self.levels], object)
        hashes = pd.util.hash_array(text, categorize=False) >> np.uint64(11)
        return np.where((text != "")[self.data], hashes[self.data], keys)

    def drifted(self, kind: str, value: Any) -> ValueError:
        """Return the error for a value that can't be read as the column was in training."""
        return ValueError(
            f"Column {self.name!r} was {kind} when the model was fitted, but now holds {value!r}. "
            "Convert it, or leave the cell empty if it is missing."
        )


def seconds(times: np.ndarray) -> np.ndarray:
    """Return datetime64 values as seconds since 1970 and timedelta64 ones as seconds, with NaN for NaT."""
    if times.dtype.kind == "M":
        times = times.astype("M8[us]") - np.datetime64(0, "us")
    return times / np.timedelta64(1, "s")


def _typed(objects: np.ndarray) -> Any:
    """Return Python objects as numbers or times, if all of them are."""
    gaps = pd.isna(objects)
    present = objects[~gaps]
    kind = pd.api.types.infer_dtype(present)
    if kind == "integer" and not gaps.any():
        return np.array(objects.tolist())  # large codes keep their digits
    if kind in _NUMBERS:
        return np.where(gaps, np.nan, objects).astype(np.float64)
    if kind in ("datetime", "datetime64", "date"):
        zone = getattr(present[0], "tzinfo", None)
        times = pd.to_datetime(np.where(gaps, np.array(None), objects), utc=True)
        return times.tz_convert(None if zone is None else zone)
    if kind == "period":
        return pd.PeriodIndex(objects).to_timestamp()
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(objects)
    if kind == "time":
        midnight = datetime.datetime.min
        return pd.to_timedelta(
            [
                None if gap else midnight.combine(midnight, time, None) - midnight
                for time, gap in zip(objects, gaps, strict=True)
            ]
        )
    return objects

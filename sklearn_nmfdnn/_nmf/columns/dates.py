"""Dates, times and durations: a trend, and the calendar's cycles."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ..._common.optional import pd
from .categories import Categories
from .column import GAPS, Column, seconds
from .table import Part
from .tally import Labels

DAY = 86_400
# The days of each cycle.
CYCLES = {"day": 1.0, "week": 7.0, "month": 30.436875, "year": 365.2425}
# A cycle can be told from a trend once the dates span it this many times.
MIN_TURNS = 1.5
# A trend is carried on if that lowers the squared error of later rows by this share.
MIN_TREND_GAIN = 0.02
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?")


def parsed(column: Column) -> Column | None:
    """Return a column as times, if it holds them, also as ISO 8601 text with gaps."""
    if column.is_time:
        return column
    times = [
        None if level is None or str(level).strip().lower() in GAPS else level for level in column.levels
    ]
    matches = []
    for time in filter(lambda time: time is not None, times):
        if not (match := _ISO.fullmatch(str(time))):
            return None
        matches.append(match)
    values = pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce").tz_convert(None).to_numpy()
    if np.count_nonzero(~np.isnat(values)) < len(matches):
        return None
    zone = "UTC" if any(match[4] for match in matches) else None
    return Column(column.name, values[column.factors[0]], zone=zone)


def has_trend(column: Column, examples: Labels) -> bool:
    """Tell whether later rows fit better each time that a line through the earlier ones is carried on."""
    times = seconds(column.data)
    order = np.argsort(times)[: np.count_nonzero(~np.isnan(times))]
    times, targets = times[order], examples.targets[order]
    for cut in (len(order) * np.array([0.5, 0.65, 0.8])).astype(int):
        if cut < 2 or times[cut - 1] == times[0]:
            return False
        offsets, mean = times - times[:cut].mean(), targets[:cut].mean(0)
        slope = offsets[:cut] @ targets[:cut] / (offsets[:cut] @ offsets[:cut])
        going, held = (
            np.square(targets[cut:] - mean - later * slope).sum()
            for later in (offsets[cut:, None], offsets[cut - 1])
        )
        if going >= (1 - MIN_TREND_GAIN) * held:
            return False
    return True


@dataclass(frozen=True)
class Dates:
    """Codes one column of datetimes, or of durations and times of day."""

    is_duration: bool
    zone: str | None  # the calendar is that of this time zone
    origin: float  # in days
    cycles: list[str]  # each gives its phase, with a sine and a cosine
    calendar: dict[str, Categories]  # single days, which may be holidays or storms

    @property
    def width(self) -> int:
        """The number of columns that it adds to the table."""
        return 1 + 3 * len(self.cycles) + sum(coder.width for coder in self.calendar.values())

    @classmethod
    def fit(cls, column: Column, examples: Labels, *, stream: bool) -> Dates:
        """Choose the cycles that the values go round and vary within. A stream is taken to do so in all."""
        coder = cls(column.data.dtype.kind == "m", column.zone, 0.0, [], {})
        days = coder._days(column)
        known = days[~np.isnan(days)]
        coder = replace(coder, origin=float(np.median(known)))
        if coder.is_duration:
            return replace(coder, cycles=["day"] if known.min() >= 0 and known.max() < 1 else [])
        turning = [name for name, length in CYCLES.items() if stream or np.ptp(known) >= MIN_TURNS * length]
        cycles = [name for name in turning if stream or np.ptp(_phase(known, name)) > 0]
        calendar = {}
        for name in (
            name for name in ("week", "year", "date") if name in cycles or (name == "date" and not stream)
        ):
            levels = _calendar_day(days, name)
            calendar[name] = Categories.for_stream(examples) if stream else Categories.fit(levels, examples)
        return replace(
            coder, cycles=cycles, calendar={name: one for name, one in calendar.items() if one.width}
        )

    def _days(self, column: Column) -> np.ndarray:
        """Return days on the clocks of the fitted time zone. Values without a zone are taken to be in it."""
        times = parsed(column)
        if times is None or ((times.data.dtype.kind == "m") != self.is_duration and not times.is_empty):
            wrong = (one for one in column.factors[1] if column.is_time or not _ISO.fullmatch(str(one)))
            value = next((one for one in wrong if not pd.isna(one)), column.factors[1][0])
            raise column.drifted("a duration" if self.is_duration else "a date", value)
        if times.zone is None:
            return seconds(times.data) / DAY
        local = pd.DatetimeIndex(times.data, tz="UTC").tz_convert(self.zone or times.zone).tz_localize(None)
        return seconds(local.to_numpy()) / DAY

    def _numbers(self, days: np.ndarray) -> Part:
        numbers = [days - self.origin]
        for phase in (_phase(days, name) for name in self.cycles):
            numbers += [phase, np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)]
        return Part(numbers=numbers)

    def learn(self, column: Column, examples: Labels, *, admit: bool) -> tuple[Dates, list[Part]]:
        """Return the coder after these rows, and their cross-fitted columns."""
        days, calendar = self._days(column), {}
        parts = [self._numbers(days)]
        for name, coder in self.calendar.items():
            calendar[name], more = coder.learn(_calendar_day(days, name), examples, admit=admit)
            parts += more
        return replace(self, calendar=calendar), parts

    def read(self, column: Column) -> list[Part]:
        """Return the column's part of the table."""
        days = self._days(column)
        more = (coder.read(_calendar_day(days, name)) for name, coder in self.calendar.items())
        return [self._numbers(days), *(part for parts in more for part in parts)]


def _phase(days: np.ndarray, cycle: str) -> np.ndarray:
    """Return the share of its cycle that has gone by. Weeks begin on Monday."""
    if cycle in ("day", "week"):
        return np.round((days + 3) % CYCLES[cycle] / CYCLES[cycle], 7)
    dates = np.floor(days).astype("M8[D]")
    return seconds(dates - dates.astype("M8[M]" if cycle == "month" else "M8[Y]")) / DAY / CYCLES[cycle]


def _calendar_day(days: np.ndarray, name: str) -> Column:
    """Return a code for the day of the week, the day of the year, or the date itself."""
    whole = np.floor(days)
    if name == "year":
        dates = whole.astype("M8[D]")
        months = dates.astype("M8[M]")
        return Column(name, months.astype(np.int64) % 12 * 31 + seconds(dates - months) / DAY)
    return Column(name, whole % 7 if name == "week" else whole)

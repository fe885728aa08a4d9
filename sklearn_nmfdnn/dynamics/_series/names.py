"""What people call the columns that are not genes. Each test takes a whole cell, in any letter case."""

import re
from collections.abc import Callable


def _one_of(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.IGNORECASE)
    return lambda cell: compiled.fullmatch(cell) is not None


_LONG_UNIT = r"secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|hpi|dpi|hpf"
_UNIT = rf"(s|m|{_LONG_UNIT})"

is_time = _one_of(rf"(.*[\W_])?(times?|time(points?|steps?|stamp|index|{_UNIT})|datetime|zeit)([\W_].*)?")
# These may be genes too (T, h, Min), so their values have a say.
may_be_time = _one_of(rf"(t|tp|zt|steps?|date|age|{_UNIT})([\W_]+{_UNIT}\W*)?")
is_time_label = _one_of(
    rf"(t|tp|zt|time|time[\W_]?point|step|{_LONG_UNIT})?[ _.=]*-?\d+([.,]\d+)?[ _]*{_UNIT}?|\d+[-:]\d\d.*"
)
is_run = _one_of(
    r"(run|series|rep|replicate|repeat|exp|experiment|trajectory|traj|trial|batch|subject|patient|"
    r"sample|cell|id)s?([\W_]*(id|no|nr|number|name|#)\.?)?"
)
# As numbers, these are more likely an external input.
is_run_if_text = _one_of(r"condition|treatment|group|strain|genotype|perturbation")
heads_genes = _one_of(r"(gene|protein|probe|orf|symbol|variable|node)s?([\W_]*(id|name|symbol)s?)?")
is_row_number = _one_of(r"unnamed: ?\d+|\.\.\.\d+|#|index|row|no\.?|nr\.?")
is_note = _one_of(r"notes?|remarks?|comments?|descriptions?|annotations?")
is_summary = _one_of(r"(grand )?totals?:?|sum|mean|average|median|std ?dev")
is_unit = _one_of(rf"{_UNIT}|a\.?u\.?|%|[munpµ]m|[tc]pm|[fr]pkm|counts?|log2?|\(.*\)|\[.*\]")

_TIME_IN_LABEL = re.compile(rf"(?<![a-z\d])(t\d+(\.\d+)?|\d+(\.\d+)?[ _]?{_UNIT})(?![a-z\d])", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"\d+$")


def split_sample_labels(labels: list[str], need_units: bool = False) -> list[tuple[str, str]] | None:
    """Split labels such as ``WT_2h``, ``t10 b`` or ``KO3`` into run and time, if there are several runs."""
    for pattern in [_TIME_IN_LABEL] if need_units else [_TIME_IN_LABEL, _LAST_NUMBER]:
        times = [match for label in labels if (match := pattern.search(label))]
        runs = [(time.string[: time.start()] + time.string[time.end() :]).strip(" _-.") for time in times]
        if len(times) == len(labels) and 1 < len(set(runs)) < len(runs):
            return [(run, time[0]) for run, time in zip(runs, times, strict=True)]
    return None

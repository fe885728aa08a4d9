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

"""What people call the columns that are not genes. Each test takes a whole cell, in any letter case."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from enum import StrEnum

# A longer cell is a sentence, and would only slow the patterns down.
_MAX_LENGTH = 100


class Role(StrEnum):
    """What a column holds, in the words of the notes."""

    GENE = "genes"
    TIME = "times"
    PSEUDOTIME = "pseudotime"
    RUN = "runs"
    NAMES = "gene names"
    COUNTER = "row numbers"  # which may start again with each run
    LABELS = "unused labels"
    TOTALS = "unused totals"
    SPARE = "unused times"
    IGNORED = "ignored values"


type Roles = defaultdict[Role, list[int]]


def _one_of(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.IGNORECASE)
    return lambda cell: len(cell) <= _MAX_LENGTH and compiled.fullmatch(cell) is not None


_LONG_UNIT = r"secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|hpi|dpi|hpf"
_UNIT = rf"(s|m|{_LONG_UNIT})"

is_time = _one_of(rf"(.*[\W_])?(times?|time(points?|steps?|stamp|index|{_UNIT})|datetime|zeit)([\W_].*)?")
is_pseudotime = _one_of(r".*(pseudo|latent)[\W_]?time.*")
may_be_time = _one_of(rf"(t|tp|zt|steps?|date|age|{_UNIT})([\W_]+{_UNIT}\W*)?")
is_time_label = _one_of(
    rf"(t|tp|zt|ct|time|time[\W_]?point|step|{_LONG_UNIT})?[ _.=]*-?\d+([.,]\d+)?(e[-+]?\d+)?[ _]*{_UNIT}?"
    r"|\d+[-:]\d\d.*"
)
is_run = _one_of(
    r"(bio(logical)?[\W_]*)?(run|series|rep|replicate|repeat|exp|experiment|trajectory|traj|trial|batch|subject|patient|"
    r"sample|cell|id|lineage|branch)s?([\W_]*(id|no|nr|number|name|#)\.?)?"
)
# As numbers, these are more likely an external input.
is_run_if_text = _one_of(r"condition|treatment|group|strain|genotype|perturbation")
heads_genes = _one_of(r"(gene|protein|probe|orf|symbol|variable|node)s?([\W_]*(id|name|symbol)s?)?")
is_row_number = _one_of(r"unnamed: ?\d+|\.\.\.\d+|#|index|row|no\.?|nr\.?")
is_note = _one_of(r"notes?|remarks?|comments?|descriptions?|annotations?|tech(nical)?[\W_]*rep.*")
heads_knockouts = _one_of(r"knock(ed)?[\W_]?outs?([\W_]*genes?)?|ko[\W_]*genes?|ko|deleted|deletions?")
is_wild_type = _one_of(r"wt|wild[\W_]?type|control|ctrl")
names_strain = _one_of(r"wt\d*|wildtype|ko.*|.*ko|.*(knock|delta|δ|mutant).*")
is_date = _one_of(r"\d{4}-\d\d-\d\d(t.*)?|\d\d?-(mar|sep|oct|dec)")
is_summary = _one_of(r"(grand )?totals?:?|sum|mean|average|median|std ?dev")
is_unit = _one_of(rf"{_UNIT}|a\.?u\.?|%|[munpµ]m|[tc]pm|[fr]pkm|counts?|log2?|\(.*\)|\[.*\]")

# A gene at a step before or after the present, as pylfit and make_transitions write it, or as people do.
_AT_STEP = re.compile(
    r"(.+?)(?:[_ ]t(?:([-_ .+])(\d{1,3}))?"  # a_t_1, a_t
    r"|\(t(?:([-+])(\d{1,3}))?\)"  # a(t+1), a(t)
    r"|\[(-)(\d{1,3})\]"  # a[-1]
    r"|[_ ](prev|next))",
    re.IGNORECASE,
)
# R puts an X before a heading that starts with a digit.
_TIME_IN_LABEL = re.compile(
    rf"((?<![a-z\d])|(?<=^x))(t\d+(\.\d+)?|\d+(\.\d+)?[ _]?{_UNIT})(?![a-z\d])", re.IGNORECASE
)
LAST_NUMBER = re.compile(r"(?<!\d)\d+$")


def may_have_role(name: str) -> bool:
    """Tell whether a name is one for times, runs, row numbers, totals or gene names."""
    return any(
        test(name) for test in (may_be_time, is_run, is_run_if_text, heads_genes, is_row_number, is_summary)
    )


def split_lags(columns: list[str]) -> list[tuple[str, int]]:
    """Return each column's gene and step if most genes stand at several steps, and else nothing."""
    lags = []
    for name in columns:
        gene, *step = filter(None, match.groups()) if (match := _AT_STEP.fullmatch(name)) else [name]
        text = re.sub("[_ .]", "-", "".join(step).lower().replace("prev", "-1").replace("next", "1"))
        lags.append((gene, int(text or 0)))
    uses = Counter(gene for gene, _ in lags)
    # Without a present step, a_t_1 and a_t_2 may as well be a first and a second time point.
    is_anchored = any(step == 0 for _, step in lags) or all(
        name.lower().endswith(("prev", "next")) for name in columns
    )
    are_paired = len(set(lags)) == len(lags) and 2 * sum(n for n in uses.values() if n > 1) > len(lags)
    if are_paired and not is_anchored:
        raise ValueError(
            f"columns such as {columns[0]!r} hold a gene at several steps, but none is the present. Name "
            "them as a_t_1 for a step before and a_t for the present, or give each time point a row."
        )
    return lags if are_paired else []


def split_sample_labels(labels: list[str], need_units: bool = False) -> list[tuple[str, str]] | None:
    """Split labels such as ``WT_2h``, ``t10 b`` or ``KO3`` into run and time.

    A bare number is a time only if there are several runs, since ``S1``, ``S2`` may just be names.
    """
    for pattern in [_TIME_IN_LABEL] if need_units else [_TIME_IN_LABEL, LAST_NUMBER]:
        times = [match for label in labels if (match := pattern.search(label))]
        runs = [(m.string[: m.start()] + m.string[m.end() :].lstrip(" _-.")).strip(" _-.") for m in times]
        if len(times) == len(labels) and (pattern is LAST_NUMBER) < (n_runs := len(set(runs))) < len(runs):
            return [(run if n_runs > 1 else "", time[0]) for run, time in zip(runs, times, strict=True)]
    return None

"""What ``nmfdnn learn`` prints."""

import textwrap

import numpy as np
import pandas as pd

from ..dynamics import Binarizer, LogicProgram
from ..dynamics._expression import quote, to_text

_WIDTH = 100
# Remarks line up after the rules, unless a rule is longer than this.
_RULE_WIDTH = 44
# Rules count as better than a guess only if they make at most this share of its errors.
_CLEAR_GAIN = 0.9


def of_data(runs: list[pd.DataFrame], n_transitions: int, binarizer: Binarizer) -> str:
    """Say what was read, so that a misread shows, and where each gene was cut."""
    genes, lengths = [quote(name) for name in runs[0].columns], sorted({len(run) for run in runs})
    points = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else str(lengths[0])
    summary = f"{_count(len(genes), 'gene')}, {_count(len(runs), 'run')} of {points} time points, "
    summary += _count(n_transitions, "transition")
    if n_missing := sum(int(run.isna().to_numpy().sum()) for run in runs):
        summary += f", {_count(n_missing, 'missing value')}"
    lines = [summary + "."]
    if any((~np.isin(run, [0, 1]) & run.notna().to_numpy()).any() for run in runs):
        cuts = ", ".join(
            f"{gene}>{level:.4g}" for gene, level in zip(genes, binarizer.thresholds_, strict=True)
        )
        lines.append(f"Thresholds ({binarizer.method}): {cuts}")
    if binarizer.flat_.any():
        lines.append(f"Flat: {', '.join(np.array(genes)[binarizer.flat_])}")
    return "\n".join(
        textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def of_rules(program: LogicProgram) -> str:
    """List the rules, each with how far to trust it."""
    rows = [
        (f"{quote(name)} = {to_text(rule.expression)}", rule.remark)
        if (rule := program.rules.get(name))
        else (quote(name), "an input or never observed, so it has no rule")
        for name in program.variables
    ]
    width = min(max(len(text) for text, _ in rows), _RULE_WIDTH)
    n_decided = sum(bool(rule.evidence and rule.evidence.decided) for rule in program.rules.values())
    lines = [f"Rules ({n_decided} of {len(program.rules)} decided):"]
    lines += [f"  {text:<{width}}  # {remark}" for text, remark in rows]
    if n_decided < len(program.rules):
        lines.append("An undecided rule is a best guess: the data does not single out its regulators.")
    return "\n".join(lines)


def of_scores(scores: pd.DataFrame, n_runs: int) -> str:
    """Tabulate the held-out error beside the two guesses, and say whether the rules beat them."""
    n_bits, n_changes = scores["n_bits"].iloc[0], scores["n_changes"].iloc[0]
    lines = [
        f"Held-out error ({'whole runs' if n_runs > 1 else 'blocks of time'}; "
        f"{_count(n_bits, 'value')}, of which {n_changes:,} change):",
        f"  {'':<16}{'wrong':>8}{'Brier':>8}{'wrong on changes':>19}{'Brier on changes':>19}",
    ]
    for name, row in scores.iterrows():
        line = f"  {name!s:<16}{row['error']:>8.1%}{row['brier']:>8.3f}"
        lines.append(
            line + (f"{row['error_on_changes']:>19.1%}{row['brier_on_changes']:>19.3f}" if n_changes else "")
        )
    errors = scores["error"]
    guess = min(("base rate", "nothing changes"), key=errors.__getitem__)
    if errors["rules"] < _CLEAR_GAIN * errors[guess]:
        lines.append(f'The rules make {1 - errors["rules"] / errors[guess]:.0%} fewer errors than "{guess}".')
    else:
        lines.append(f'The rules do not clearly beat "{guess}". Take them as hypotheses to test.')
    return "\n".join(lines)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""A study in words, for the terminal and for the report."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..dynamics import LogicProgram, Rule
from ..dynamics._expression import listed, literal, quote, some, to_text
from ..dynamics._thresholds import is_flat, strays
from .knowledge import run_label
from .study import Study
from .words import HELD, count, wrapped

EFFECTS = {1: "activates", -1: "inhibits"}
NO_RULE = "an input or never observed, so it has no rule"
# Remarks line up after the rules, unless a rule is longer than this.
_RULE_WIDTH = 44
# In the terminal, a rule's further ties are only counted once they take more characters than this.
_TIES_WIDTH = 60
# The terminal names at most so many edges of undecided rules, each more likely than not.
_MAX_LEADS, _LIKELY = 10, 0.5
# Stray levels past these are only counted.
_MAX_STRAYS = 5
# A model counts as better than a guess only if it makes at most this share of its errors.
_CLEAR_GAIN = 0.9
# Steps that differ by less than this share are even ones whose times were rounded.
_STEP_TOLERANCE = 0.05
# A run that would tell less than this many bits is not worth suggesting.
_MIN_GAIN = 0.01
_MODELS = {
    "synchronous": "synchronous bits. Every gene follows its rule at every step.",
    "asynchronous": "asynchronous bits. A gene follows its rule with some chance a step.",
    "relaxation": "relaxing levels. Each gene drifts towards its rule at its own rate, on the {} scale.",
}


def of_data(study: Study) -> Iterator[str]:
    """Say what was read, so that a misread shows."""
    runs, lengths = study.runs, sorted({len(run) for run in study.runs})
    points = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else str(lengths[0])
    parts = [count(len(study.genes), "gene"), f"{count(len(runs), 'run')} of {points} time points"]
    parts.append(count(len(study.timed_gaps), "transition"))
    if study.steady_states is not None:
        parts.append(count(len(study.steady_states), "steady state"))
    levels = np.vstack(runs).astype(float)
    if n_missing := int(np.isnan(levels).sum()):
        parts.append(count(n_missing, "missing value"))
    yield ", ".join(parts) + "."
    yield f"Genes: {listed(study.genes)}."
    files = defaultdict[tuple[str, ...], dict[str, None]](dict)
    for run in runs:
        files[run.attrs["notes"]][run.attrs["file"]] = None
    for notes, names in files.items():
        yield f"Read {'; '.join(notes)}" + (f" (in {', '.join(names)})." if len(files) > 1 else ".")
    measured = {gene: values[~np.isnan(values)] for gene, values in zip(study.genes, levels.T, strict=True)}
    if flat := [gene for gene, values in measured.items() if is_flat(values)]:
        yield f"Flat: {listed(flat)}"
    if far := [
        f"{level:g} for {quote(gene)}" for gene, values in measured.items() for level in strays(values)
    ]:
        yield f"Far from the gene's other levels, so worth checking: {some(far, _MAX_STRAYS)}."


def thresholds(study: Study) -> list[str]:
    """Return the level between each gene's low and high, in enough digits to part them on a high baseline."""
    if not study.has_levels:
        return []
    cuts, table = (study.binarizer or study.model).thresholds_, pd.DataFrame(np.vstack(study.runs))
    heights = (np.abs(cuts) / (table.max() - table.min())).replace(np.inf, 1).fillna(1).clip(lower=1)
    return [f"{cut:.{4 + int(np.log10(height))}g}" for cut, height in zip(cuts, heights, strict=True)]


def of_model(study: Study) -> Iterator[str]:
    """Say which model the data chose, and whether it fits."""
    model, gaps = study.model, study.timed_gaps
    yield "Model: " + _MODELS[model.update_].format(getattr(model, "scale_", ""))
    if model.update_ == "synchronous" and np.ptp(gaps) > _STEP_TOLERANCE * np.median(gaps):
        yield f"Time steps run from {gaps.min():g} to {gaps.max():g}. This model takes each as one update."
    if not _any_fits(study.program):
        yield "No model fits this series: the rules do not explain its changes, so none of them is decided."


def _any_fits(program: LogicProgram) -> bool:
    return any(rule.evidence and rule.evidence.fits for rule in program.rules.values())


def of_thresholds(study: Study) -> Iterator[str]:
    """Say where the model puts low and high."""
    if cuts := thresholds(study):
        text = ", ".join(f"{quote(gene)}>{cut}" for gene, cut in zip(study.genes, cuts, strict=True))
        yield f"Thresholds ({study.binarizer.method if study.binarizer else 'fitted'}): {text}"


def rule_counts(program: LogicProgram) -> str:
    """Say how many rules are decided."""
    n_decided = sum(bool(rule.evidence and rule.evidence.decided) for rule in program.rules.values())
    return f"Rules ({n_decided} of {len(program.rules)} decided)"


def of_rules(program: LogicProgram) -> str:
    """List the rules, each with how far to trust it."""
    rows = [
        (f"{quote(name)} = {to_text(rule.expression)}", _short_remark(rule))
        if (rule := program.rules.get(name))
        else (quote(name), NO_RULE)
        for name in program.variables
    ]
    width = min(max(len(text) for text, _ in rows), _RULE_WIDTH)
    return "\n".join(
        [f"{rule_counts(program)}:", *(f"  {text:<{width}}  # {remark}" for text, remark in rows)]
    )


def _short_remark(rule: Rule) -> str:
    if rule.evidence is None or not (ties := rule.evidence.alternatives):
        return rule.remark
    n_shown = max(1, int(np.sum(np.cumsum([len(tie) for tie in ties]) <= _TIES_WIDTH)))
    return replace(rule, evidence=replace(rule.evidence, alternatives=(some(ties, n_shown, "; "),))).remark


def of_leads(study: Study) -> Iterator[str]:
    """Name the likely edges into genes whose rule as a whole is not decided."""
    undecided = [
        name for name, rule in study.program.rules.items() if rule.evidence and not rule.evidence.decided
    ]
    edges = study.edges[study.edges["target"].isin(undecided) & (study.edges["probability"] > _LIKELY)]
    leads = [
        f"{to_text(literal(regulator, delay))} {EFFECTS[sign]} {quote(target)} ({probability:.2f})"
        for regulator, target, delay, sign, probability in edges.itertuples(index=False)
        if regulator != target
    ]
    if leads and _any_fits(study.program):
        yield f"Likely edges into undecided genes: {some(leads, _MAX_LEADS)}."


def caveats(study: Study) -> Iterator[str]:
    """Say what the rules do not claim, and which genes seem held against theirs."""
    evidence = {name: rule.evidence for name, rule in study.program.rules.items() if rule.evidence}
    if not all(each.decided for each in evidence.values()):
        yield "An undecided rule is a best guess: the data does not single out its regulators."
    if 0 < len(misfits := [name for name, each in evidence.items() if not each.fits]) < len(evidence):
        yield f"No rule explains enough of the changes of {listed(misfits)}."
    spacing = f" of {np.median(study.timed_gaps):.3g}" if study.runs[0].index.name == "time" else ""
    yield f"A rule holds at the series' own spacing{spacing}: a regulator may act through another gene."
    for name, each in evidence.items():
        for row, value in each.held:
            if (number := study.groups[row]) < len(study.runs):
                label, option = run_label(number, study.runs), ("--knockout", "--overexpress")[value]
                yield (
                    f"{quote(name)} stays {('low', 'high')[value]} against its rule in run {label}: a likely "
                    f"{HELD[value]}. If so, pass {shlex.join([option, name, label])}"
                )


def experiments(study: Study) -> list[str]:
    """Describe each suggested run."""
    table, lines = study.suggestions, []
    # By place, since a gene may be called "gain".
    for *start, gene, value, gain in table.itertuples(index=False):
        if gain >= _MIN_GAIN:
            held = gene if isinstance(gene, str) else None
            on = [name for name, bit in zip(table.columns, start, strict=False) if bit and name != held]
            text = f"{listed(on, len(on))} high and the rest low" if on else "every gene low"
            action = f"{HELD[int(value)].capitalize()} of {quote(held)}" if held else "Unperturbed"
            lines.append(f"{action}, starting with {text} ({gain:.2f} bits).")
    return lines


EXPERIMENTS = "Next experiments, by what each would tell about the rules that are still tied"
NO_EXPERIMENTS = "No further run is expected to tell more about the rules."


def of_experiments(study: Study) -> str:
    """Number the suggested runs."""
    lines = [f"  {number}. {line}" for number, line in enumerate(experiments(study), 1)]
    return f"{EXPERIMENTS}:\n{wrapped(lines)}" if lines else NO_EXPERIMENTS


def of_scores(study: Study, scores: pd.DataFrame) -> tuple[str, pd.DataFrame, str]:
    """Return a heading, the held-out error beside that of the guesses, and whether it is lower."""
    split = "whole runs" if sum(len(run) > study.args.delay for run in study.runs) > 1 else "blocks of time"
    if "n_levels" in scores:
        size = f"{count(scores['n_levels'].iloc[0], 'level')}, in units of each gene's mean deviation"
        formats, contender, measure = {"error": ("mean error", "{:.3f}")}, "model", "error"
    else:
        size = f"{count(scores['n_bits'].iloc[0], 'value')}, of which {scores['n_changes'].iloc[0]:,} change"
        formats = {"error": ("wrong", "{:.1%}"), "brier": ("Brier", "{:.3f}")}
        if scores["n_changes"].iloc[0]:
            formats |= {
                f"{key}_on_changes": (f"{name} on changes", form) for key, (name, form) in formats.items()
            }
        # Asynchronous rules say where a gene tends, and only the model says whether it moves in this step.
        contender, measure = (
            ("rules", "error") if study.model.update_ == "synchronous" else ("model", "brier")
        )
    table = pd.DataFrame({name: scores[key].map(form.format) for key, (name, form) in formats.items()})
    errors = scores[measure]
    guess = errors.drop(["model", "rules"], errors="ignore").idxmin()
    if not errors[contender] < _CLEAR_GAIN * errors[guess]:
        subject = "rules do" if contender == "rules" else "model does"
        verdict = f'The {subject} not clearly beat "{guess}". Take the rules as hypotheses to test.'
    elif contender == "rules":
        verdict = f'The rules make {1 - errors["rules"] / errors[guess]:.0%} fewer errors than "{guess}".'
    else:
        what = "error" if measure == "error" else "Brier score"
        verdict = f'The model\'s {what} is {1 - errors["model"] / errors[guess]:.0%} below that of "{guess}".'
    return f"Held-out error ({split}; {size})", table, verdict


def sections(study: Study) -> Iterable[str]:
    """Yield the parts of the terminal's text, each as soon as it is known."""
    yield wrapped([*of_data(study), *of_model(study), *of_thresholds(study)])
    yield f"{of_rules(study.program)}\n{wrapped([*caveats(study), *of_leads(study)])}"
    if study.args.suggest:
        yield of_experiments(study)
    if study.scores is not None:
        heading, table, verdict = of_scores(study, study.scores)
        yield f"{heading}:\n{textwrap.indent(table.to_string(col_space=8), '  ')}\n{verdict}"

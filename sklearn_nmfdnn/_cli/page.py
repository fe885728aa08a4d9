"""A study as one HTML page that needs no network. Every name is escaped on its way in."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from .. import __version__
from .._common.optional import require
from ..dynamics._expression import to_text
from ..plotting import SeriesDisplay, WiringDisplay
from . import summary
from .attractors import STATES, as_codes, kinds, with_doubts
from .knowledge import run_label
from .output import PAGE_MARK
from .study import Study
from .words import count

# Past these, a picture or a table can no longer be read, and only a part is shown.
_MAX_GENES, _MAX_RUNS, _MAX_ATTRACTORS, _MAX_EDGES = 100, 12, 24, 40
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 62rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccd4dd; font-size: 1.25rem }
p { margin: .4rem 0 }
svg { display: block; max-width: 100%; height: auto; margin: auto }
.scroll { overflow-x: auto; margin: .8rem 0 }
table { border-collapse: collapse }
th, td { padding: .2rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e3e8ee }
td.rule { font-family: ui-monospace, monospace; font-size: .9em }
th, summary, td.decided { white-space: nowrap }
td.decided { color: #00694b; font-weight: 600 }
td.undecided, footer { color: #5c6672 }
td.on, td.off, td.oscillating { text-align: center; padding: .1rem .5rem; border: 1px solid #fff }
td.on { background: #0072b2; color: #fff }
td.off { background: #e8eef4 }
td.oscillating { background: #f5d58a }
footer { margin-top: 2.5rem; font-size: .85em }
"""


class _Cell(NamedTuple):
    text: str
    style: str = ""
    folded: Sequence[str] = ()  # lines that a click on the text unfolds


def to_page(study: Study) -> str:
    """Return the page."""
    title = escape(f"Rules from {study.args.series[0].name}{' and others' * (len(study.args.series) > 1)}")
    parts = [
        f'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{PAGE_MARK}',
        f'<meta name="viewport" content="width=device-width">\n<title>{title}</title>',
        f"<style>{_STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>",
        *_paragraphs([*summary.of_data(study), *summary.of_model(study)]),
        *_wiring(study),
        *_rules(study),
        *_series(study),
        *_attractors(study),
        *_experiments(study),
        *_scores(study),
        *_edges(study),
        f"<footer>Written by nmfdnn {__version__}.</footer>\n</body>\n</html>\n",
    ]
    return "\n".join(parts)


def _wiring(study: Study) -> Iterator[str]:
    yield "<h2>Wiring</h2>"
    if len(study.genes) > _MAX_GENES:
        yield f"<p>Not drawn for more than {_MAX_GENES} genes. Open the table from --edges in Cytoscape.</p>"
    else:
        yield _picture(WiringDisplay.from_program, study.program, regulators=study.edges)
        yield "<p>The fainter an edge, the less probable it is.</p>"


def _rules(study: Study) -> Iterator[str]:
    rows: list[list[str | _Cell]] = []
    cuts = summary.thresholds(study)
    for place, name in enumerate(study.genes):
        rule, gene = study.program.rules.get(name), [name, *cuts[place : place + 1]]
        if rule is None or (evidence := rule.evidence) is None:
            rows.append([*gene, _Cell(summary.NO_RULE, "undecided"), "", "", "", ""])
            continue
        verdict = "decided" if evidence.decided else "undecided"
        words = verdict if evidence.fits else "explains too little"
        rows.append(
            [
                *gene,
                _Cell(to_text(rule.expression), "rule"),
                _Cell(words if rule.regulators and not rule.persists else "no regulator found", verdict),
                f"{evidence.confidence:.2f}",
                f"{evidence.support}/{evidence.n_transitions}",
                _Cell(count(len(ties), "rule"), "rule", ties) if (ties := evidence.alternatives) else "",
            ]
        )
    yield f"<h2>{summary.rule_counts(study.program)}</h2>"
    yield _table(
        ["Gene", *["High above"] * bool(cuts), "Rule", "Verdict", "Confidence", "Fits", "Tied with"], rows
    )
    yield "<p>&amp; is and, | is or, and ! is not.</p>"
    yield "<p>Confidence is the probability that all of a rule's regulators are true ones.</p>"
    yield from _paragraphs(summary.caveats(study))


def _series(study: Study) -> Iterator[str]:
    yield "<h2>Observed and simulated</h2>"
    if len(study.genes) > _MAX_GENES:
        yield f"<p>Not drawn for more than {_MAX_GENES} genes.</p>"
        return
    runs, held = study.series[:_MAX_RUNS], study.perturbed[:_MAX_RUNS]
    which = "Each run" if len(runs) == len(study.series) else f"Each of the first {len(runs)} runs"
    yield f"<p>{which} is simulated from its start alone. Inputs and held genes are taken as measured.</p>"
    labels = [run_label(number, study.runs) for number in range(len(runs))]
    if renamed := [f"{number} is {label}" for number, label in enumerate(labels, 1) if label != str(number)]:
        yield from _paragraphs([f"Run {', '.join(renamed)}."])
    if study.model.update_ == "synchronous":
        yield _picture(SeriesDisplay.from_program, study.program, runs, perturbed=held)
    else:
        yield _picture(SeriesDisplay.from_estimator, study.model, runs, perturbed=held)


def _attractors(study: Study) -> Iterator[str]:
    yield "<h2>Attractors</h2>"
    is_in_step = study.model.update_ == "synchronous" or study.program.delay > 1
    update = "synchronous" if is_in_step else "asynchronous"
    try:
        table, doubts = with_doubts(study.program.attractors, update)
    except (ValueError, ImportError, ChildProcessError) as error:
        warnings.warn(f"The report has no attractors. {error}", stacklevel=1)
        yield from _paragraphs([str(error)])
        return
    cut = f" The first {_MAX_ATTRACTORS} are shown." * (len(table) > _MAX_ATTRACTORS)
    yield from _paragraphs(
        [f"{count(len(table), 'attractor')} under {update} updates: {kinds(table)}.{cut}", *doubts]
    )
    codes = as_codes(table)[:_MAX_ATTRACTORS]
    rows = [
        [gene, *(_Cell("01~"[code], STATES[code]) for code in row)]
        for gene, row in zip(table.columns, codes.T, strict=True)
    ]
    yield _table(["Gene", *map(str, range(1, len(codes) + 1))], rows)
    yield "<p>A column is an attractor, in which a gene is on (1), off (0) or oscillates (~).</p>"


def _experiments(study: Study) -> Iterator[str]:
    if study.args.suggest:
        items = "".join(f"<li>{escape(line)}</li>" for line in summary.experiments(study))
        yield f"<h2>{summary.EXPERIMENTS}</h2>"
        yield f"<ol>{items}</ol>" if items else f"<p>{summary.NO_EXPERIMENTS}</p>"


def _scores(study: Study) -> Iterator[str]:
    if study.scores is not None:
        heading, table, verdict = summary.of_scores(study, study.scores)
        yield f"<h2>{escape(heading)}</h2>"
        yield _table(["", *table.columns], table.itertuples())
        yield from _paragraphs([verdict])


def _edges(study: Study) -> Iterator[str]:
    edges: pd.DataFrame = study.edges[:_MAX_EDGES]
    rows = [
        [regulator, summary.EFFECTS[sign], target, str(delay), f"{probability:.2f}"]
        for regulator, target, delay, sign, probability in edges.itertuples(index=False)
    ]
    yield f"<h2>Edges</h2>\n<details><summary>The likeliest {len(edges)}</summary>"
    yield _table(["Regulator", "Effect", "Target", "Delay", "Probability"], rows) + "</details>"


def _paragraphs(lines: Iterable[str]) -> list[str]:
    return [f"<p>{escape(line)}</p>" for line in lines]


def _table(header: Iterable[str], rows: Iterable[Iterable[str | _Cell]]) -> str:
    def cell(content: str | _Cell) -> str:
        if isinstance(content, str):
            return f"<td>{escape(content)}</td>"
        html = escape(content.text)
        if content.folded:
            html = f"<details><summary>{html}</summary>{''.join(_paragraphs(content.folded))}</details>"
        return f'<td class="{content.style}">{html}</td>'

    lines = [
        "".join(f"<th>{escape(name)}</th>" for name in header),
        *("".join(map(cell, row)) for row in rows),
    ]
    return (
        '<div class="scroll"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"
    )


def _picture(draw: Any, *arguments: Any, **options: Any) -> str:
    """Return a display as SVG. Its text stays text, which the browser sets in a font that has the letters."""
    pyplot, svg = require("matplotlib.pyplot", "plot"), io.StringIO()
    settings = {
        "svg.fonttype": "none",
        "svg.hashsalt": "nmfdnn",
        "svg.image_inline": True,
        "text.usetex": False,
    }
    with pyplot.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = draw(*arguments, **options).figure_
        figure.savefig(
            svg,
            format="svg",
            bbox_inches="tight",
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    pyplot.close(figure)
    # Inside HTML, SVG needs no prologue and no namespaces.
    return "<svg" + re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg.getvalue().partition("<svg")[2], count=2)

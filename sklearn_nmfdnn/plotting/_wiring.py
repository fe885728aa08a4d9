"""Who regulates whom, as a graph."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order

from .._common.optional import require
from ..dynamics import LogicProgram
from ..dynamics._expression import literals

# By sign: a colour that colour-blind readers tell apart, an arrow head, and the legend's word.
_STYLES = {
    1: ("#0072B2", "-|>,head_length=0.55,head_width=0.25", "activates"),
    -1: ("#D55E00", "|-|,widthA=0,widthB=0.45", "inhibits"),
}
# Edges bow inwards by a share of their length, short ones most, to clear the variables between their ends.
_BOW_OF_LONG, _BOW_OF_SHORT = 0.08, 0.35
# The opacity of an edge that has no probability at all.
_FAINTEST = 0.12


class WiringDisplay:
    """The regulators of each variable, as arrows between variables on a circle.

    Use :meth:`from_estimator` or :meth:`from_program` to make one.

    Parameters
    ----------
    variables : list of str
    edges : DataFrame
        The columns ``regulator``, ``target``, ``delay``, ``sign`` (1 or -1) and ``decided``. Edges
        that are not decided are dashed. With a column ``probability``, the less probable are fainter.

    Attributes
    ----------
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn_nmfdnn.dynamics import LogicProgram
    >>> from sklearn_nmfdnn.plotting import WiringDisplay
    >>> display = WiringDisplay.from_program(LogicProgram({"a": "!b", "b": "a[-2]"}))
    >>> display.edges["sign"].tolist()
    [-1, 1]
    """

    def __init__(self, variables: list[str], edges: pd.DataFrame) -> None:
        self.variables = variables
        self.edges = edges

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any = None, y: Any = None, *, time_step: Any = None, ax: Any = None
    ) -> Self:
        """Plot the rules of a fitted estimator, with the less probable edges fainter.

        Parameters
        ----------
        estimator : WeightPredictedMLP or WeightPredictedMLPRegressor
        X, y : array-like, optional
            The transitions. With them, the edges of undecided rules are dashed.
        time_step : array-like, optional
            As in ``fit``.
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        WiringDisplay
        """
        program = estimator.extract_program(X, y, time_step=time_step)
        return cls.from_program(program, regulators=estimator.regulators(), ax=ax)

    @classmethod
    def from_program(
        cls, program: LogicProgram, *, regulators: pd.DataFrame | None = None, ax: Any = None
    ) -> Self:
        """Plot a program's rules. An extracted ``G = G`` names no regulator, and gets no edge.

        Parameters
        ----------
        program : LogicProgram
        regulators : DataFrame, optional
            The edges' probabilities, from the estimator's ``regulators()``.
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        WiringDisplay
        """
        edges = [
            (name, target, delay, 1 if positive else -1, rule.evidence is None or rule.evidence.decided)
            for target, rule in program.rules.items()
            if not (rule.persists and rule.evidence)
            for name, delay, positive in dict.fromkeys(literals(rule.expression))
        ]
        table = pd.DataFrame(edges, columns=["regulator", "target", "delay", "sign", "decided"])
        if regulators is not None:
            keys = ["regulator", "target", "delay"]
            known = regulators.set_index(keys)["probability"]
            table["probability"] = [known.get(edge[:3], 0.0) for edge in edges]
        return cls(program.variables, table).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the graph.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default, a new figure whose size follows the number of variables.

        Returns
        -------
        self
        """
        pyplot, n = require("matplotlib.pyplot", "plot"), len(self.variables)
        if ax is None:
            side = np.clip(4.5 + 0.13 * n, 5, 24)
            ax = pyplot.subplots(figsize=(side, side), layout="constrained")[1]
        angles = np.pi / 2 - 2 * np.pi * np.arange(n) / n
        points = dict(zip(self._order(), np.c_[np.cos(angles), np.sin(angles)], strict=True))
        loops = set(self.edges["target"][self.edges["regulator"] == self.edges["target"]])
        for name, point in points.items():
            _draw_variable(ax, name, point, radial=n > 12, has_loop=name in loops)
        # Edges that differ only in their delay share an arrow.
        groups: Any = self.edges.groupby(["regulator", "target", "sign"])
        for (regulator, target, sign), group in groups:
            delays = sorted(group["delay"]) if group["delay"].max() > 1 else []
            decided, probability = group["decided"].all(), max(group.get("probability", [1]))
            line = {"linewidth": 1.4 if decided else 1, "linestyle": "-" if decided else "--"}
            line["alpha"] = np.interp(probability, [0, 1], [_FAINTEST, 1])
            _draw_edge(ax, points[regulator], points[target], sign, line, delays)
        keys = [pyplot.Line2D([], [], color=colour, label=word) for colour, _, word in _STYLES.values()]
        if not self.edges["decided"].all():
            keys.append(pyplot.Line2D([], [], color="grey", linestyle="--", label="undecided"))
        ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(keys), frameon=False)
        ax.set(xlim=(-1.45, 1.45), ylim=(-1.45, 1.45), aspect="equal")
        ax.set_axis_off()
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _order(self) -> list[str]:
        """Walk the graph depth first, so that chains of regulators are neighbours on the circle."""
        n, place = len(self.variables), {name: i for i, name in enumerate(self.variables)}
        ends = [self.edges[end].map(place).to_numpy(int) for end in ("regulator", "target")]
        graph = csr_array((np.ones(len(self.edges)), ends), shape=(n, n))
        order: dict[int, None] = {}
        for start in range(n):
            if start not in order:
                order |= dict.fromkeys(depth_first_order(graph, start, directed=False)[0].tolist())
        return [self.variables[i] for i in order]


def _draw_variable(ax: Any, name: str, point: np.ndarray, radial: bool, has_loop: bool) -> None:
    ax.plot(*point, "o", markersize=9, color="0.25", zorder=3)
    x, y = point.round(6)
    if radial:
        angle = np.degrees(np.arctan2(y, x)) + (180 if x < 0 else 0)
        style = {
            "ha": "right" if x < 0 else "left",
            "va": "center",
            "rotation": angle,
            "rotation_mode": "anchor",
        }
    else:
        style = {
            "ha": ("center", "left", "right")[int(np.sign(x))],
            "va": ("center", "bottom", "top")[int(np.sign(y))],
        }
    offset = point * (24 if has_loop else 11)
    ax.annotate(name, point, offset, textcoords="offset points", parse_math=False, **style)


def _draw_edge(
    ax: Any, start: np.ndarray, end: np.ndarray, sign: int, line: dict[str, Any], delays: list[int]
) -> None:
    colour, head, _ = _STYLES[sign]
    arrow = {"arrowstyle": head, "color": colour, **line}
    label = {
        "color": colour,
        "fontsize": 8,
        "ha": "center",
        "va": "center",
        "bbox": {"color": "white", "pad": 0.5},
    }
    text = "[" + ",".join(f"-{delay}" for delay in delays) + "]" if delays else ""
    if start is end:
        # A loop is sized in points, like the dot that it sits on.
        transforms = require("matplotlib.transforms", "plot")
        at_dot = transforms.Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans
        at_dot += transforms.ScaledTranslation(*start, ax.transData)
        side = sign * np.array([-start[1], start[0]])
        arrow |= {"connectionstyle": f"arc3,rad={-2.0 * sign}", "shrinkA": 0, "shrinkB": 0}
        ax.annotate(
            "", 4 * start - 7 * side, 4 * start + 7 * side, at_dot, arrowprops=arrow, annotation_clip=False
        )
        if text:
            ax.annotate(text, start, 14 * start + 22 * side, textcoords="offset points", **label)
        return
    step, is_clockwise = end - start, start[0] * end[1] - start[1] * end[0] < -1e-9
    bow = np.interp(np.hypot(*step), [0, 2], [_BOW_OF_SHORT, _BOW_OF_LONG]) * (1 if is_clockwise else -1)
    # Up to four edges join two variables, and each takes its own arc.
    bow *= 0.3 + is_clockwise + 0.5 * (sign > 0)
    ax.annotate(
        "", end, start, arrowprops=arrow | {"connectionstyle": f"arc3,rad={bow}", "shrinkA": 6, "shrinkB": 9}
    )
    if text:
        ax.text(*(start + step / 2 + bow / 2 * np.array([step[1], -step[0]])), text, **label)

import numpy as np
import pandas as pd
import pytest

from sklearn_nmfdnn import WeightPredictedMLP, WeightPredictedMLPRegressor
from sklearn_nmfdnn.dynamics import Evidence, LogicProgram, Rule, make_transitions, random_program
from sklearn_nmfdnn.plotting import SeriesDisplay, WiringDisplay

pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_edges_carry_sign_delay_and_doubt():
    doubtful = Evidence(3, 4, 0.2, False)
    rules = {
        "a": "!(b & !a[-2])",
        "b": Rule("b", ("var", "a", 1), doubtful),
        "c": Rule("c", ("var", "c", 1), doubtful),
    }
    display = WiringDisplay.from_program(LogicProgram(rules))
    assert display.edges.to_numpy().tolist() == [
        ["b", "a", 1, -1, True],
        ["a", "a", 2, 1, True],
        ["a", "b", 1, 1, False],
    ]
    arrows = [text.arrow_patch for text in display.ax_.texts if getattr(text, "arrow_patch", None)]
    assert sorted(arrow.get_linestyle() for arrow in arrows) == ["-", "-", "--"]


def test_a_less_probable_edge_is_fainter():
    known = pd.DataFrame({"regulator": ["a", "b"], "target": "z", "delay": 1, "probability": [1.0, 0.4]})
    display = WiringDisplay.from_program(LogicProgram({"z": "a & b & c"}), regulators=known)
    assert display.edges["probability"].tolist() == [1, 0.4, 0]
    a, b, c = (text.arrow_patch.get_alpha() for text in display.ax_.texts if text.arrow_patch)
    assert 1 == a > b > c > 0


def test_the_names_of_thirty_genes_stay_apart_and_in_the_figure():
    display = WiringDisplay.from_program(random_program(30, kind="gene", random_state=0))
    display.figure_.canvas.draw()
    boxes = [text.get_window_extent() for text in display.ax_.texts if text.get_text()]
    assert len(boxes) == 30
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(display.figure_.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_names_stay_text_and_a_given_axes_is_used():
    program = LogicProgram({r"$\nope$": "1"})
    figure, (left, right) = pyplot.subplots(1, 2)
    assert WiringDisplay.from_program(program, ax=left).ax_ is left
    assert SeriesDisplay.from_program(program, [[0], [1]], ax=right).figure_ is figure
    figure.canvas.draw()


def test_inputs_and_knock_outs_follow_the_observed_run():
    run = pd.DataFrame({"u": [0, 1, np.nan, 0], "b": [0, 0, 1, 1], "a": [0, 0, 1, 1]})
    program = LogicProgram({"a": "u", "b": "a"})
    display = SeriesDisplay.from_program(program, [run, run[:3]], perturbed={1: {"a": 0}})
    assert display.simulated[0].T.tolist() == [[0, 0, 1, 1], [0, 0, 0, 1], [0, 1, 1, 0]]
    assert display.simulated[1].T.tolist() == [[0, 0, 0], [0, 0, 0], [0, 1, 1]]
    assert display.axes_[1].get_title("left") == "Simulated: 3 of 19 values differ"


def test_a_fitted_estimator_is_drawn():
    run = LogicProgram({"a": "!b", "b": "a"}).simulate([0, 0], 30)
    X, y = make_transitions(run)
    model = WeightPredictedMLP().fit(X, y)
    assert WiringDisplay.from_estimator(model, X, y).edges["sign"].tolist() == [-1, 1]
    np.testing.assert_array_equal(SeriesDisplay.from_estimator(model, run).simulated[0], run)


def test_levels_are_simulated_from_their_start_at_their_own_times():
    rng, program = np.random.default_rng(0), LogicProgram({"a": "!u", "b": "a"})
    times, levels = pd.Index([0, 1, 2, 4, 5, 8, 9, 10], name="time"), [rng.random((12, 3))]
    for gap in np.diff(times):
        goal = np.c_[program.step(levels[-1] > 0.5)[:, :2], levels[-1][:, 2]]
        levels.append(goal + (levels[-1] - goal) * 0.7**gap)
    runs = [pd.DataFrame(10 + 50 * run, times, program.variables) for run in np.stack(levels, axis=1)]
    X, y, gaps = make_transitions(runs, inputs=["u"], return_time_steps=True)
    model = WeightPredictedMLPRegressor().fit(X, y, time_step=gaps)
    simulated = np.array(SeriesDisplay.from_estimator(model, runs).simulated)
    np.testing.assert_array_equal(simulated[:, 0], np.array(runs)[:, 0])
    np.testing.assert_array_equal(simulated[..., 2], np.array(runs)[..., 2])
    before, after = make_transitions(simulated)
    expected = model.predict(pd.DataFrame(before, columns=X.columns), time_step=gaps)
    np.testing.assert_allclose(after[:, :2], expected[:, :2], rtol=1e-4)

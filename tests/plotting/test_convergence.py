import sys

import pytest
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from sklearn_nmfdnn import NMFMLPClassifier
from sklearn_nmfdnn.plotting import ConvergenceDisplay

X, y = load_iris(return_X_y=True)


def test_curves_and_names_are_drawn_as_given(pyplot):
    models = {
        "_p = $1^$": NMFMLPClassifier(max_iter=3).fit(X, y),
        "MLP": MLPClassifier().partial_fit(X, y, classes=[0, 1, 2]),
    }
    display = ConvergenceDisplay.from_estimator(models)
    display.figure_.canvas.draw()
    assert [list(line.get_ydata()) for line in display.lines_] == [one.loss_curve_ for one in models.values()]
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == list(models)


def test_validation_scores_of_a_pipeline(pyplot):
    pipeline = make_pipeline(NMFMLPClassifier(max_iter=3, early_stopping=True)).fit(X, y)
    display = ConvergenceDisplay.from_estimator([pipeline], curve="validation")
    assert list(display.lines_[0].get_ydata()) == pipeline[-1].validation_scores_


def test_missing_scores_and_a_missing_extra_say_what_to_do(monkeypatch):
    model = NMFMLPClassifier(max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match="early_stopping=True"):
        ConvergenceDisplay.from_estimator(model, curve="validation")
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        ConvergenceDisplay.from_estimator(model)

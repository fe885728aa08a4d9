"""Frames of any library, with categories, dates, text and dirty numbers, and types that drift."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

nameless = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
WORDS = np.array(
    [
        "the",
        "a",
        "pump",
        "valve",
        "was",
        "seen",
        "near",
        "at",
        "night",
        "noise",
        "door",
        "leak",
        "crew",
        "report",
        "left",
        "right",
    ]
)


def mixed_frame(n_rows=900, seed=0):
    random = np.random.default_rng(seed)
    colour, size, flag, count = (random.integers(k, size=n_rows) for k in (3, 4, 2, 5))
    notes = [" ".join(words) for words in random.choice(WORDS, (n_rows, 5))]
    frame = pd.DataFrame(
        {
            "colour": pd.Categorical.from_codes(colour, ["red", "green", "blue"]),
            "size": np.array(["S", "M", "L", None], dtype=object)[size],
            "flag": flag.astype(bool),
            "count": pd.array(np.where(count == 4, None, count), dtype="Int64"),
            "maybe": pd.array(np.where(count == 0, None, flag == 0), dtype="boolean"),
            "id": [f"row-{number}" for number in range(n_rows)],
            "when": pd.to_datetime(random.integers(9e8, 1e9, n_rows), unit="s", utc=True).tz_convert(
                "Asia/Tokyo"
            ),
            "wait": pd.to_timedelta(random.integers(1e6, size=n_rows), unit="s"),
            "note": notes,
            "empty": np.nan,
        }
    )
    frame.loc[::11, ["when", "wait", "note"]] = None
    return frame, np.array([0, 3, 1])[colour] + np.array([2, 0, 1, 4])[size] + flag + count


FORMS = {
    "arrow-backed": lambda X: pa.Table.from_pandas(X, preserve_index=False).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "nullable": lambda X: X.convert_dtypes(),
    "objects": lambda X: X.astype(object),
    "polars": pl.from_pandas,
    "pyarrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
}


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed_frame()
    return NMFMLPRegressor((32, 32), random_state=0).fit(X[:700], y[:700]), X[700:], y[700:]


def test_each_column_gets_its_kind_and_is_learned(fitted):
    model, X, y = fitted
    kinds = ["categorical"] * 2 + ["numeric"] * 3 + ["ignored", "datetime", "datetime", "text", "ignored"]
    assert model.feature_types_.tolist() == kinds
    assert model.score(X, y) > 0.97


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(sorted(FORMS)), st.integers(12, 150), st.integers(0, 99), st.data())
def test_a_frame_gives_the_same_model_in_any_row_order_and_any_library(form, n_rows, seed, data):
    X, y = mixed_frame(n_rows, seed)
    order = data.draw(st.permutations(range(n_rows)))
    model = NMFMLPRegressor((8,), max_iter=2, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(FORMS[form](X.iloc[order]), y[order]).predict(X), expected, rtol=1e-5)


@nameless
@pytest.mark.parametrize("form", [*FORMS, "array", "lists", "text"])
@pytest.mark.parametrize("n_rows", [1, 200])
def test_any_form_of_the_rows_predicts_the_same(fitted, form, n_rows):
    model, X, _ = fitted
    forms = FORMS | {
        "array": lambda X: X.to_numpy(),
        "lists": lambda X: X.to_numpy().tolist(),
        "text": lambda X: X.assign(**{name: X[name].astype("string") for name in ("when", "count", "flag")}),
    }
    assert_allclose(model.predict(forms[form](X[:n_rows])), model.predict(X)[:n_rows])


def test_a_column_that_was_empty_may_hold_anything(fitted):
    model, X, _ = fitted
    assert_array_equal(model.predict(X.assign(empty="word", id=np.inf)), model.predict(X))


def test_a_new_level_is_harmless(fitted):
    model, X, _ = fitted
    known = [model.predict(X.assign(colour=colour)).mean() for colour in ("red", "green")]
    assert known[0] < model.predict(X.assign(colour="mauve")).mean() < known[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(count="many"), "'count' was numeric.*'many'"),
        (lambda X: X.assign(count=X["when"]), "'count' was numeric.*'[12][09]"),
        (lambda X: X.assign(when="soon"), "'when' was a date.*'soon'"),
        (lambda X: X.assign(when=17), "'when' was a date.*17"),
        (lambda X: X.assign(wait=X["when"]), "'wait' was a duration"),
        (lambda X: X.assign(count=np.inf), "infinity in column 'count'"),
        (lambda X: X.assign(size=[[1, 2]] * len(X)), r"'size' holds \[1, 2\]"),
        (lambda X: X[X.columns[::-1]], "same order"),
        (lambda X: pl.from_pandas(X[X.columns[::-1]]), "same order"),
        (lambda X: X[:0], "at least one row"),
    ],
)
def test_what_cannot_be_reconciled_is_refused_by_name(fitted, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fitted[0].predict(change(fitted[1]))


@pytest.mark.parametrize("at_fit", [str, int, float])
def test_a_level_is_the_same_as_text_integer_or_float(at_fit):
    codes = pd.DataFrame({"code": np.random.default_rng(0).integers(20, size=400)})
    model = NMFMLPClassifier(categorical_features=["code"], random_state=0).fit(
        codes.astype(at_fit), codes["code"] % 3
    )
    for later in (codes.astype(str), codes, codes.astype(float), codes.astype(float).astype(str)):
        assert model.score(later, codes["code"] % 3) == 1


def postcodes(n_rows=20_000, n_levels=2500):
    random = np.random.default_rng(0)
    codes = random.integers(n_levels, size=n_rows)
    return np.c_[codes, random.normal(size=n_rows)], random.normal(size=n_levels)[codes] + random.normal(
        0, 0.2, n_rows
    )


@pytest.mark.parametrize("marks", [[0], [True, False]])
def test_thousands_of_levels_are_learned_through_a_few_inputs(marks):
    X, y = postcodes()
    model = NMFMLPRegressor((16,), categorical_features=marks, random_state=0).fit(X[:18_000], y[:18_000])
    assert model.score(X[18_000:], y[18_000:]) > 0.9
    assert len(model.coefs_[0]) < 50


@pytest.mark.parametrize("epochs", [0, 6])
def test_a_useless_large_category_and_an_id_are_harmless_however_often_the_rows_come(epochs):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=4000), "shop": random.integers(400, size=4000).astype(str)})
    X["id"], y = [f"c{number}" for number in range(4000)], X["x"] + random.normal(size=4000)
    model = NMFMLPRegressor((32,), random_state=0)
    for train in [model.partial_fit] * epochs or [model.fit]:
        train(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 1 - np.var((y - X["x"])[2000:]) / np.var(y[2000:]) - 0.03


def test_a_stream_learns_levels_and_columns_that_come_late():
    random = np.random.default_rng(0)
    codes, late = random.integers(300, size=12_000), random.choice(["up", "down"], 12_000)
    codes[:1000] %= 10
    X = pd.DataFrame(
        {"shop": [f"s{code}" for code in codes], "late": late, "later": random.normal(size=12_000)}
    )
    y = random.normal(size=300)[codes] + (late == "up") + X["later"]
    model = NMFMLPRegressor((32,), random_state=0).partial_fit(
        X[:100].assign(late=None, later=np.nan), y[:100]
    )
    for start in range(100, 11_000, 100):
        model.partial_fit(X[start : start + 100], y[start : start + 100])
    assert model.feature_types_.tolist() == ["categorical", "categorical", "numeric"]
    assert model.score(X[11_000:], y[11_000:]) > 0.89  # without any one of the three, it is at most that


@pytest.mark.parametrize("digits", [0, 2])
def test_numbers_left_as_text_by_a_few_marks_are_numbers_with_gaps(digits):
    x = np.random.default_rng(0).normal(500, 200, 1000).round(digits)
    X = pd.DataFrame({"x": np.where(np.arange(1000) % 50, x.astype(str), "?")})
    model = NMFMLPRegressor((16,), random_state=0).fit(X[:700], x[:700])
    assert model.feature_types_.tolist() == ["numeric"]
    assert model.score(X[700:], x[700:]) > 0.94


def test_calendar_cycles_follow_the_local_clock():
    times = pd.Series(pd.date_range("2020", "2023", periods=4001, tz="America/New_York"))
    y = (times.dt.hour >= 12) + 1.0 * (times.dt.day_of_week == 5) + np.cos(times.dt.day_of_year / 58.1)
    X = times.to_frame("when")
    model = NMFMLPRegressor((32, 32), random_state=0).fit(X[:2700], y[:2700])
    assert model.score(X[2700:], y[2700:]) > 0.9
    for same in (times.dt.tz_convert("UTC"), times.dt.tz_localize(None)):
        assert_allclose(model.predict(same.to_frame("when")), model.predict(X))


@pytest.mark.parametrize(
    "form", [lambda days: days, lambda days: days.date, lambda days: days.strftime("%Y-%m-%d")]
)
def test_a_steady_trend_goes_on_and_a_wander_does_not(form):
    X, step = pd.DataFrame({"day": form(pd.date_range("2020", periods=460))}), np.arange(460) / 400
    noise = np.random.default_rng(0).normal(0, 0.02, 460)
    for y, goes_on in ((step + noise, True), (abs(step - 0.7) + noise, False)):
        later = NMFMLPRegressor((32,), random_state=0).fit(X[:400], y[:400]).predict(X[400:])
        assert (later[-21:].mean() - later[:21].mean() > 0.02) == goes_on


def test_a_time_of_day_is_learned():
    minutes = np.random.default_rng(0).integers(1440, size=500)
    X = pd.DataFrame({"at": [datetime.time(minute // 60, minute % 60) for minute in minutes]})
    assert (
        NMFMLPClassifier((16,), random_state=0).fit(X, minutes > 600).score(pl.from_pandas(X), minutes > 600)
        > 0.95
    )


@pytest.mark.parametrize(
    ("words", "joint"), [(WORDS, " "), (np.array(list("故障点検異音扉漏水左右夜間報告済")), "")]
)
def test_the_words_of_free_text_are_learned(words, joint):
    drawn = np.random.default_rng(0).choice(words, (1200, 6))
    X, y = pd.DataFrame({"note": [joint.join(row) for row in drawn]}), (drawn == words[3]).any(1)
    model = NMFMLPClassifier((16,), random_state=0).fit(X[:900], y[:900])
    assert model.feature_types_.tolist() == ["text"]
    assert model.score(X[900:], y[900:]) > 0.97
    assert model.predict(pd.DataFrame({"note": ["", None, "entirely unknown words"]})).shape == (3,)


def test_a_frame_with_nothing_to_go_by_gives_the_mean():
    X = pd.DataFrame({"id": [f"c{number}" for number in range(50)], "empty": None})
    assert_allclose(NMFMLPRegressor().fit(X, np.arange(50)).predict(X), 24.5, atol=0.01)

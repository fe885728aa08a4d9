"""Checkpoints round-trip, run no code, and fail with the file's name and the cause."""

import json

import numpy as np
import pytest

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn.meta import MetaModel
from sklearn_nmfdnn.meta._layout import DEFAULT_SIZES, DEFAULT_STEPS
from sklearn_nmfdnn.meta._model import SHIPPED


def test_a_checkpoint_round_trips_under_the_name_given(tmp_path):
    MetaModel.default().save(tmp_path / "mine.ckpt")
    assert MetaModel.load(tmp_path / "mine.ckpt") == MetaModel.default()
    assert [path.name for path in tmp_path.iterdir()] == ["mine.ckpt"]


def test_the_shipped_weights_are_small_and_come_from_the_default_run():
    training = {"steps": DEFAULT_STEPS["default"], "seed": 0, "own_programs": False, "continued": False}
    assert MetaModel.default().config == {"kind": "default", **DEFAULT_SIZES["default"], "training": training}
    assert SHIPPED["default"].stat().st_size < 2e6


def test_changing_a_copy_leaves_the_default_alone():
    changed = MetaModel.default()
    changed.arrays["lstm.bias"][:] = 0
    assert changed != MetaModel.default()


def header(version=1, **changes):
    return json.dumps({"version": version, "config": MetaModel.default().config | changes})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": header(version=2)}, "format version 2"),
        ({"header": header(kind="other")}, "not 'other'"),
        ({"header": header(rounds=0)}, "'rounds' must be"),
        ({"header": header(rounds=10**9)}, "'rounds' must be"),
        ({"header": header(state=32)}, "has shape"),
        ({"header": "[]"}, "no readable header"),
        ({"header": None}, "no readable header"),
        ({"lstm.bias": None}, "'lstm.bias' is missing"),
        ({"lstm.bias": np.zeros(3)}, r"'lstm.bias' has shape \(3,\)"),
        ({"lstm.bias": np.full(4 * DEFAULT_SIZES["default"]["state"], np.nan)}, "not finite"),
        ({"lstm.bias": np.array([print], object)}, "damaged"),
    ],
)
def test_a_wrong_checkpoint_is_refused(change, cause, tmp_path):
    arrays = {"header": header(), **MetaModel.default().arrays, **change}
    np.savez(tmp_path / "wrong.npz", **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(ValueError, match=f"wrong.npz: .*{cause}"):
        WeightPredictedMLP(tmp_path / "wrong.npz").fit([[0], [1]], [0, 1])


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    intact, path = SHIPPED["default"].read_bytes(), tmp_path / "damaged.npz"
    files = [b"", b"some text", intact[:1000], intact[:-10]]
    for place in [*range(0, 200, 3), len(intact) // 2, *range(len(intact) - 200, len(intact), 3)]:
        files.append(intact[:place] + bytes([intact[place] ^ 0x55]) + intact[place + 1 :])
    messages = []
    for content in files:
        path.write_bytes(content)
        try:
            assert MetaModel.load(path) == MetaModel.default()
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > len(files) / 2
    assert all(message.startswith(f"{path}: ") for message in messages)

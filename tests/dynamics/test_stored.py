from pathlib import Path

import joblib
import pandas as pd

from sklearn_nmfdnn.dynamics import Binarizer, Evidence, LogicProgram, Rule


def test_what_earlier_releases_stored_opens_whole():
    """f6bb329 and d26cc15 write this file alike, byte for byte."""
    binarizer, program = joblib.load(Path(__file__).with_name("format_1.joblib"))
    assert binarizer.get_params() == Binarizer(thresholds={"b": 2}).get_params()
    assert (binarizer.thresholds_.tolist(), binarizer.flat_.tolist()) == ([5, 2], [False, False])
    assert binarizer.transform(pd.DataFrame({"b": [3, 1], "a": [4, 6]})).to_dict("list") == {
        "a": [0, 1],
        "b": [1, 0],
    }

    guess = Rule("a", ("not", ("var", "b", 2)), Evidence(3, 4, 0.5, False, ("b",)))
    assert program == LogicProgram({"a": guess, "b": "maj(a, b, u)"})
    assert program.step([[1, 0, 1, 0, 1, 0]]).tolist() == [[0, 1, 1]]
    assert "a = !b[-2]  # undecided, fits 3/4, tied with: b" in str(program)

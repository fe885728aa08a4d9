import os
from importlib.metadata import version
from pathlib import Path

import pytest

if version("scikit-learn").startswith("1.6."):
    os.environ["SCIPY_ARRAY_API"] = "1"  # beside array-api-compat, its checks can't be imported without this


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture
def pyplot():
    """matplotlib without a screen; figures are closed afterwards."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    yield plt
    plt.close("all")

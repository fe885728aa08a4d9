import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def rscript():
    """A function that runs an R script which uses BoolNet."""
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(BoolNet)"]).returncode:
        pytest.skip("needs R with BoolNet")
    return lambda *arguments: subprocess.run(["Rscript", *arguments], check=True, timeout=60)

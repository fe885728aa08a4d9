"""The README, the docs, the docstrings, the examples and the papers' figures all run."""

import doctest
import importlib
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = ["sklearn_nmfdnn", *(f"sklearn_nmfdnn.{name}" for name in ("dynamics", "meta", "plotting"))]
PUBLIC = [(module, name) for module in MODULES for name in importlib.import_module(module).__all__]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# torch's exporter warns of its own use of deprecated names.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch, pyplot):
    monkeypatch.chdir(tmp_path)


def read(path):
    text = path.read_text(encoding="utf-8")
    if "import onnxruntime" in text:
        pytest.importorskip("onnxruntime")
    return text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page):
    text, namespace = read(page), {}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(compile(block, page.name, "exec"), namespace)
    links = re.findall(r"\]\((?!http)([\w./-]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_a_public_name_has_an_example_that_runs(module, name):
    docstring = getattr(importlib.import_module(module), name).__doc__
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0))
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, pyplot, monkeypatch, capsys):
    read(script)
    monkeypatch.setattr(pyplot, "show", lambda: None)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", ["imakura_sakurai", "phua_inoue"])
def test_a_papers_figure_is_drawn_in_quick_mode(name, tmp_path):
    command = [sys.executable, ROOT / "benchmarks" / f"{name}.py", "--quick", "--output", "figure.png"]
    subprocess.run(command, check=True)
    assert (tmp_path / "figure.png").stat().st_size > 10_000


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_an_editor_finds_a_public_names_source_and_signatures(module, name):
    public = getattr(importlib.import_module(module), name)
    assert re.search(rf"(class|def) {name}\b", inspect.getsource(public))
    for _, method in inspect.getmembers(public, inspect.isfunction):
        inspect.signature(method)

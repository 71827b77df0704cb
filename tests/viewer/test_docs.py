"""The code in the documentation runs, and the reference is complete."""

import doctest
import re
from pathlib import Path

import napari
import pytest

import napari_linework as lw
from napari_linework import detect
from napari_linework.options import option_fields

TOP = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("README.md", "bricks.csv"),
        ("docs/tutorial-microscopy.md", "filaments.zip"),
        ("docs/tutorial-aerial.md", "roofs.gpkg"),
    ],
)
def test_a_page_runs(viewer, tmp_path, monkeypatch, page, written):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(napari, "Viewer", lambda: viewer)
    exec("\n".join(re.findall(r"```python\n(.*?)```", (TOP / page).read_text("utf-8"), re.S)), {})
    assert Path(written).stat().st_size > 100


def test_the_docstrings_examples():
    failed, tried = doctest.testmod(detect)
    assert (failed, tried > 0) == (0, True)


def test_the_reference_names_everything():
    reference = (TOP / "docs/api.md").read_text("utf-8")
    assert [name for name in option_fields() if f"`{name}`" not in reference] == []
    assert [name for name in lw.__all__ if name.islower() and f"`{name}" not in reference] == []

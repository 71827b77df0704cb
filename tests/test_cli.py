"""The command line."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
from drawing import rect
from PIL import Image

from napari_linework import batch
from napari_linework.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Three pictures, one of them in a subfolder, beside files that are no images."""
    monkeypatch.chdir(tmp_path)
    Path("in/deeper").mkdir(parents=True)
    for name, length in (("a.png", 40), ("b.png", 60), ("deeper/a.png", 80)):
        Image.fromarray(rect((64, 64), length, 20, 0).astype(np.uint8)).save(Path("in", name))
    Path("in/notes.txt").write_text("hello")
    Path("in/._a.png").write_text("a resource fork")
    return "in"


def test_a_folder(folder):
    assert main(["rectangles", folder, "-o", "out.csv", "--max-size", "70"]) == 0
    table = pd.read_csv("out.csv")
    assert [Path(name).name for name in table.file] == ["a.png", "b.png"]
    assert list(table.length) == pytest.approx([40, 60], abs=0.1)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out.csv"]


def test_a_file_for_each_image(folder):
    assert main(["rectangles", folder, "-o", "boxes.txt"]) == 0
    assert sorted(path.name for path in Path().glob("*.txt")) == [
        "boxes_a.txt",
        "boxes_a_.txt",
        "boxes_b.txt",
    ]


def test_one_bad_file_does_not_stop_the_rest(folder, capsys):
    Path("in/broken.png").write_bytes(Path("in/a.png").read_bytes()[:120])
    assert main(["segments", folder, "missing.tif", "-o", "out.csv"]) == 1
    errors = capsys.readouterr().err
    assert "broken.png: image file is truncated" in errors
    assert "missing.tif does not exist" in errors
    assert len(pd.read_csv("out.csv")) == 12


def test_only_georeferenced_images_go_on_a_map(folder, geotiff, capsys):
    assert main(["rectangles", str(geotiff()), "in/a.png", "-o", "out.gpkg"]) == 1
    assert "a.png: It has no coordinate reference system" in capsys.readouterr().err
    assert pyogrio.read_info("out.gpkg")["features"] == 1


def test_nothing_is_overwritten_unless_asked(folder, capsys):
    Path("out.csv").write_text("precious")
    assert main(["segments", folder, "-o", "out.csv"]) == 2
    assert Path("out.csv").read_text() == "precious"
    assert "--overwrite" in capsys.readouterr().err
    assert main(["segments", "in/a.png", "-o", "in/a.png", "--overwrite"]) == 2
    assert main(["segments", folder, "-o", "out.csv", "--overwrite"]) == 0


def test_an_interrupted_batch_resumes(folder, monkeypatch):
    detect, seen = batch._detect, []

    def counted(path, *rest):
        seen.append(path)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return detect(path, *rest)

    monkeypatch.setattr(batch, "_detect", counted)
    command = ["segments", folder, "-o", "out.csv", "--workers", "1"]
    assert (main(command), Path("out.csv").exists()) == (130, False)
    assert (main(command), len(seen)) == (0, 4)
    main([*command[:3], "whole.csv"])
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["--min-length", "-1"], "min_length must be from"),
        (["-o", "out.xyz"], "must end in one of"),
        (["-o", "no/out.csv"], "does not exist"),
    ],
)
def test_a_bad_request_is_refused_at_once(folder, capsys, extra, cause):
    assert main(["segments", folder, "-o", "out.csv", *extra]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_demo_without_a_display(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-m", "napari_linework", "demo"]
    said = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    ).stdout
    assert str(tmp_path / "linework-demo" / "overlay.png") in said
    assert (pd.read_csv(tmp_path / "linework-demo" / "shapes.csv").kind == "rectangles").sum() >= 28

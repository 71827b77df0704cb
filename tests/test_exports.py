"""Results out, read back by other programs' libraries."""

import errno
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import roifile
import shapely
from drawing import corners, line, rect, vertex_error
from PIL import Image
from rasterio.warp import transform

import napari_linework as lw
from napari_linework.sheets.sheet import from_results


def read_map(path, **options):
    meta, _, shapes, fields = pyogrio.raw.read(path, **options)
    return meta["crs"], shapely.from_wkb(shapes), dict(zip(meta["fields"], fields, strict=True))


def test_geopackage(geotiff, tmp_path):
    found = lw.detect_rectangles(lw.open_image(geotiff()))
    lw.save(tmp_path / "out.gpkg", found, found.segments)
    crs, (box,), fields = read_map(tmp_path / "out.gpkg", layer="rectangles")
    assert crs == "EPSG:32632"
    assert box.bounds == pytest.approx((500009, 5399982, 500030, 5399994), abs=0.005)
    assert (box.area, fields["area"][0], fields["length"][0]) == pytest.approx(
        (252, 252, 21), abs=0.05
    )
    assert len(read_map(tmp_path / "out.gpkg", layer="segments")[1]) == 4


def test_geojson_is_in_wgs84(geotiff, tmp_path):
    lw.save(tmp_path / "out.geojson", lw.detect_rectangles(lw.open_image(geotiff())))
    crs, (box,), _ = read_map(tmp_path / "out.geojson")
    places = transform(crs, "EPSG:32632", *shapely.get_coordinates(box).T)
    assert crs == "EPSG:4326"
    assert vertex_error(np.transpose(places), [(500009, 5399982), (500030, 5399994)]) < 0.005


@pytest.mark.parametrize(
    ("crs", "corner", "size", "east", "north"),
    [
        ("EPSG:4326", (10, 60), 1e-5, 0.558, 1.1141),  # a degree is 55.80 by 111.41 km there
        ("EPSG:2263", (1e6, 2e5), 2, 0.6096, 0.6096),  # US survey feet
        ("EPSG:3857", (0, 8399738), 1, 0.5013, 0.5004),  # Web Mercator at 60 degrees north
    ],
)
def test_lengths_are_metres_in_any_system(geotiff, crs, corner, size, east, north):
    path = geotiff(line((100, 20), (20, 100))[None].astype(np.uint8), crs, corner, size)
    row = lw.detect_segments(lw.open_image(path)).features.iloc[0]
    assert row.length == pytest.approx(80 * np.hypot(east, north), rel=1e-3)
    assert row.angle == pytest.approx(np.degrees(np.arctan2(north, east)), abs=0.05)


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_no_crs_no_map(tmp_path, suffix):
    with pytest.raises(ValueError, match="no coordinate reference system"):
        lw.save(tmp_path / f"out{suffix}", lw.detect_segments(rect((64, 64), 60, 20, 0)))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("suffix", [".json", ".csv", ".gpkg", ".geojson", ".zip", ".txt", ".png"])
def test_nothing_found_still_saves(geotiff, tmp_path, suffix):
    image = lw.open_image(geotiff(np.zeros((1, 64, 64), np.uint8)))
    assert lw.save(tmp_path / f"out{suffix}", lw.detect_rectangles(image), image=image)[0].exists()


def test_imagej_rois(tmp_path):
    stack = np.zeros((2, 128, 128))
    stack[1] = rect((64, 64), 60, 20, 30)
    found = lw.detect_rectangles(stack)
    lw.save(tmp_path / "rois.zip", found, found.segments)
    box, *lines = roifile.roiread(tmp_path / "rois.zip")
    assert (box.roitype.name, box.position, [roi.roitype.name for roi in lines]) == (
        "POLYGON",
        2,
        ["LINE"] * 4,
    )
    np.testing.assert_allclose(box.coordinates(), found.coords[0, :, :0:-1] + 0.5, atol=1e-4)
    np.testing.assert_allclose(
        lines[0].coordinates(), found.segments.coords[0, :, :0:-1], atol=1e-4
    )


def test_yolo_labels(tmp_path):
    lw.save(tmp_path / "a.txt", lw.detect_rectangles(rect((64, 64), 60, 20, 30)[:100]))
    label, *shares = np.loadtxt(tmp_path / "a.txt")
    points = (np.reshape(shares, (4, 2)) * (128, 100) - 0.5)[:, ::-1]
    assert label == 0
    assert vertex_error(points, corners((64, 64), 60, 20, 30)) < 0.1


def test_an_overlay_for_each_plane(tmp_path):
    stack = np.array([np.zeros((128, 128)), rect((64, 64), 60, 20, 0)])
    empty, drawn = lw.save(tmp_path / "a.png", lw.detect_rectangles(stack), image=stack)
    assert (empty.name, np.asarray(Image.open(empty)).any()) == ("a_0.png", False)
    pixels = np.asarray(Image.open(drawn)).astype(int)
    rows, cols = np.nonzero(pixels[..., 0] - pixels[..., 2] > 100)
    assert (rows.min(), rows.max(), cols.min(), cols.max()) == pytest.approx(
        6 * (np.array([54, 74, 34, 94]) + 0.5), abs=2
    )


def test_text_stays_text_in_csv(tmp_path):
    sheet = from_results(lw.detect_segments(rect((64, 64), 60, 20, 0)))
    own = {"=note": ["=1+1", "-2", " @x", "fine, µ"], "change": [-1.5] * 4, "frame": ["mine"] * 4}
    lw.save(tmp_path / "a.csv", replace(sheet, features=sheet.features.assign(**own)))
    table = pd.read_csv(tmp_path / "a.csv")
    assert list(table["'=note"]) == ["'=1+1", "'-2", "' @x", "fine, µ"]
    assert table.loc[0, ["change", "frame", "frame (own)", "unit"]].tolist() == [
        -1.5,
        0,
        "mine",
        "px",
    ]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".gpkg", ".zip"])
def test_an_old_file_survives(geotiff, tmp_path, monkeypatch, suffix):
    found, path = lw.detect_rectangles(lw.open_image(geotiff())), tmp_path / f"out{suffix}"
    path.write_text("precious")
    with pytest.raises(FileExistsError):
        lw.save(path, found)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        lw.save(path, found, overwrite=True)
    assert path.read_text() == "precious"
    assert {each.name for each in tmp_path.iterdir()} == {"map.tif", path.name}


@pytest.mark.parametrize("name", ["hi!/a.gpkg", "a!b.gpkg", "é b;c.geojson"])
def test_a_map_is_written_where_it_was_asked_for(geotiff, tmp_path, monkeypatch, name):
    sheet = from_results(lw.detect_rectangles(lw.open_image(geotiff())))
    odd = {"half": np.float16([1]), "huge": np.uint64([2**63]), "bytes": ["\udce9"], "yes": [True]}
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    lw.save(path, replace(sheet, features=sheet.features.assign(**odd)))
    assert {file.name for file in tmp_path.rglob("*.*")} == {"map.tif", path.name}
    fields = read_map(path.rename(f"plain{path.suffix}"))[2]
    assert [fields[key][0] for key in odd] == [1, 2.0**63, "\\udce9", True]

"""napari's Save and Open."""

import mrcfile
import numpy as np
import pandas as pd
import pyogrio
import pytest
from drawing import corners, rect

import napari_linework as lw


def reopened(viewer, layer, path):
    assert layer.save(str(path)) == [str(path)]
    return viewer.open(path, plugin="napari-linework")[0]


def test_calibration_survives(viewer, tmp_path):
    layer = viewer.add_shapes(
        [[[0, 0], [0, 100]]], shape_type="line", scale=(0.108,) * 2, translate=(5, 7), units="um"
    )
    lw.live(layer)
    again = reopened(viewer, layer, tmp_path / "line.json")
    assert again.features.length[0] == pytest.approx(10.8)
    assert again.data_to_world(again.data[0][1]) == pytest.approx((5, 17.8))
    assert again.units == layer.units


def test_any_shapes_layer_round_trips(viewer, tmp_path):
    features = {
        "size": [0.1, np.nan],
        "note": ["=µ\n", "b"],
        "class": pd.Categorical(["x", "y"]),
        "far": [np.inf, 1],
    }
    shapes = [[[0.1, 0.2], [30, 40]], corners((50, 50), 30, 10, 33)]
    layer = viewer.add_shapes(
        shapes, shape_type=["line", "rectangle"], features=features, rotate=10, shear=[0.2]
    )
    again = reopened(viewer, layer, tmp_path / "mixed.json")
    assert again.shape_type == layer.shape_type
    assert [shape.tolist() for shape in again.data] == [shape.tolist() for shape in layer.data]
    pd.testing.assert_frame_equal(again.features, layer.features)
    np.testing.assert_allclose(again.data_to_world((3, 4)), layer.data_to_world((3, 4)))


def test_an_empty_layer_saves(viewer, tmp_path):
    layer = lw.annotate(viewer, viewer.add_image(np.zeros((2, 32, 32)))).segments
    again = reopened(viewer, layer, tmp_path / "empty.json")
    assert (len(again.data), again.ndim, list(again.features)) == (0, 3, list(layer.features))


def test_reopened_layers_are_live_and_remember_deletions(viewer, boxes, tmp_path):
    layers = lw.annotate(viewer, boxes, min_length=12)
    layers.segments.remove([0])
    layers.segments.add_lines([[120, 5], [120, 60]])
    lw.live(layers.segments).filter(length=(40, np.inf))
    saved = layers.segments.features.copy()
    viewer.layers.save(str(tmp_path / "all.json"))
    for layer in layers:
        viewer.layers.remove(layer)
    segments, _, _ = viewer.open(tmp_path / "all.json", plugin="napari-linework")
    pd.testing.assert_frame_equal(segments.features, saved)
    sheet = lw.live(segments).sheet
    assert (sheet.settings, sheet.shown().sum()) == ({"find": "both", "min_length": 12}, 4)
    assert lw.annotate(viewer, boxes).segments is segments
    assert (len(viewer.layers), len(segments.data)) == (4, 8)


def test_a_duplicate_is_a_plain_layer(viewer, boxes):
    from napari.layers._layer_actions import _duplicate_layer

    segments = lw.annotate(viewer, boxes).segments
    _duplicate_layer(viewer.layers)
    viewer.layers["boxes segments copy"].remove([0])
    assert len(lw.live(segments).sheet) == 8


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".zip", ".txt", ".png", ".csv"])
def test_every_export_from_the_viewer(viewer, geotiff, tmp_path, suffix):
    path = tmp_path / f"roofs{suffix}"
    lw.annotate(viewer, viewer.open(geotiff())[0]).rectangles.save(
        str(path), plugin="napari-linework"
    )
    assert path.stat().st_size > 50
    if suffix == ".gpkg":
        assert pyogrio.read_info(path)["total_bounds"] == pytest.approx(
            (500009, 5399982, 500030, 5399994), abs=0.05
        )


def test_plain_shapes_still_save_as_napari_csv(viewer, tmp_path):
    viewer.add_shapes([[[0, 0], [0, 100]]], shape_type="line").save(str(tmp_path / "plain.csv"))
    assert viewer.open(tmp_path / "plain.csv")[0].shape_type == ["line"]


def test_mrc_opens_with_its_pixel_size(viewer, tmp_path):
    mrcfile.write(tmp_path / "grid.mrc", rect((64, 64), 60, 20, 0).astype("f4"), voxel_size=2.5)
    (image,) = viewer.open(tmp_path / "grid.mrc", plugin="napari-linework")
    assert lw.annotate(viewer, image).rectangles.features.length[0] == pytest.approx(150, abs=0.5)

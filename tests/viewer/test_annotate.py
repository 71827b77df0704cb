"""Runs from a script: where the layers lie, and what is searched."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from drawing import corners, line, noisy, rect, vertex_error
from napari.components import ViewerModel

import napari_linework as lw
from napari_linework.plugin.files import image_layer


def test_three_layers_without_a_display():
    viewer = ViewerModel()
    image = viewer.add_image(rect((64, 64), 60, 20, 30))
    segments, rectangles, modes = lw.annotate(viewer, image)
    assert (segments.shape_type, rectangles.shape_type) == (["line"] * 4, ["rectangle"])
    assert {"rho", "theta", "votes"} <= set(modes.features)
    assert lw.annotate(viewer, image) == (segments, rectangles, modes)
    assert [len(layer.data) for layer in viewer.layers[1:]] == [4, 1, 4]
    assert set(segments.features["mode"]) == set(modes.features["id"])


def test_layers_lie_on_a_transformed_image(viewer):
    affine = [[1, 0.2, 3], [0, 1, -4], [0, 0, 1]]
    image = viewer.add_image(
        rect((64, 64), 60, 20, 30),
        scale=(2, 0.5),
        translate=(5, 7),
        rotate=25,
        affine=affine,
        units="um",
    )
    layers = lw.annotate(viewer, image)
    for layer in layers:
        np.testing.assert_allclose(layer.data_to_world((10, 90)), image.data_to_world((10, 90)))
        assert layer.units == image.units
    ends = np.array([[image.data_to_world(end) for end in shape] for shape in layers.segments.data])
    assert list(layers.segments.features.length) == pytest.approx(
        np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1), rel=1e-5
    )
    place = lw.live(layers.segments).sheet.placement
    np.testing.assert_allclose(place.to_world(np.array([10.0, 90])), image.data_to_world((10, 90)))


def test_measurements_follow_a_later_scale(viewer):
    image = viewer.add_image(noisy(100.0 * (abs(np.indices((64, 128))[0] - 30) <= 2), 1))
    segments = lw.annotate(viewer, image, find="segments", feature="bright").segments
    before = segments.features.iloc[0]
    image.scale = (3, 0.5)
    after = segments.features.iloc[0]
    assert tuple(segments.scale) == (3, 0.5)
    assert (after.length, after.width) == pytest.approx(
        (before.length / 2, before.width * 3), rel=1e-3
    )
    assert after.origin == "detected"


def test_nothing_found_gives_empty_layers_and_a_message(viewer, notices):
    layers = lw.annotate(viewer, viewer.add_image(np.zeros((3, 64, 64))))
    assert [(len(layer.data), layer.ndim) for layer in layers] == [(0, 3)] * 3
    assert "found no segments" in notices()[-1]
    layers.segments.add_lines([[1, 0, 0], [1, 0, 10]])
    assert list(layers.segments.features.length) == [10]


def test_planes_add_up(viewer):
    image = viewer.add_image(
        np.array([line((20 + 10 * n, 10), (20 + 10 * n, 110)) for n in range(3)])
    )
    for plane, expected in ((2, [[2, 40]]), (0, [[0, 20], [2, 40]]), (0, [[0, 20], [2, 40]])):
        viewer.dims.set_current_step(0, plane)
        layers = lw.annotate(viewer, image, find="segments")
        assert sorted(shape[0, :2].tolist() for shape in layers.segments.data) == expected
        assert viewer.dims.current_step[0] == plane
    layers = lw.annotate(viewer, image, find="segments", planes="all")
    assert (len(layers.segments.data), len(layers.modes.data)) == (3, 3)


def test_any_displayed_axes(viewer):
    volume = np.zeros((128, 5, 128))
    volume[:, 3] = rect((64, 64), 60, 20, 0)
    image = viewer.add_image(volume, scale=(2, 1, 1))
    viewer.dims.order = (1, 0, 2)
    viewer.dims.set_current_step(1, 3)
    rectangles = lw.annotate(viewer, image).rectangles
    assert (rectangles.data[0][:, 1] == 3).all()
    assert rectangles.features.loc[0, ["length", "width"]].tolist() == pytest.approx(
        [60, 40], abs=0.3
    )


def test_several_layers_as_colour(viewer):
    first, second = (
        viewer.add_image(noisy(rect((row, 64), 60, 24, 0), 2, row)) for row in (30, 90)
    )
    assert len(lw.annotate(viewer, [first, second]).rectangles.data) == 2


@pytest.mark.parametrize("kind", ["shapes", "labels"])
def test_inside_a_region(viewer, boxes, kind):
    if kind == "shapes":
        region = viewer.add_shapes([[[2, 2], [2, 62], [30, 62], [30, 2]]], scale=(2, 2))
    else:
        region = viewer.add_labels((np.indices((64, 64))[0] < 31).astype(int), scale=(2, 2))
    assert list(lw.annotate(viewer, boxes, inside=region).rectangles.features.length.round()) == [
        80
    ]
    lw.annotate(viewer, boxes)
    assert len(lw.annotate(viewer, boxes, inside=region, min_size=50).rectangles.data) == 1


def test_a_labels_layer(viewer):
    labels = np.zeros((128, 128), int)
    labels[30:90, 20:60], labels[40:80, 60:110] = 7, 8
    assert sorted(
        lw.annotate(viewer, viewer.add_labels(labels)).rectangles.features.area.round()
    ) == [2000, 2400]


@pytest.mark.parametrize("level", [0, 1, 2])
def test_each_level_of_a_lazy_pyramid(viewer, level):
    full = np.zeros((256, 256), np.uint8)
    full[:, 128:] = 200
    image = viewer.add_image(
        [da.from_array(full[:: 2**n, :: 2**n], 64) for n in range(3)], multiscale=True
    )
    (segment,) = lw.annotate(viewer, image, level=level).segments.data
    assert segment[:, 1] == pytest.approx(127.5, abs=0.2)


def test_a_file_gives_its_pixel_size_unless_the_user_has(viewer, tmp_path):
    path = tmp_path / "cells.tif"
    tifffile.imwrite(
        path,
        rect((64, 64), 60, 20, 0).astype("f4"),
        imagej=True,
        resolution=(4, 4),
        metadata={"unit": "um"},
    )
    (image,), (other,) = viewer.open(path), viewer.open(path)
    other.scale = (2, 2)
    region = viewer.add_shapes([corners((64, 64), 100, 60, 0)])
    rectangles = lw.annotate(viewer, image, inside=region).rectangles
    assert rectangles.features.length[0] == pytest.approx(15, abs=0.05)
    assert str(rectangles.units[0]) == "micrometer"
    assert lw.annotate(viewer, other).rectangles.features.length[0] == pytest.approx(120, abs=0.4)


@pytest.mark.parametrize(
    ("bands", "interleave", "own_reader"),
    [(4, "pixel", False), (3, "band", False), (6, "pixel", True)],
)
def test_a_geotiff_keeps_its_bands_and_gaps(viewer, geotiff, bands, interleave, own_reader):
    pixels = noisy(np.full((bands, 128, 128), 60.0), 2)
    pixels[-1] += rect((64, 80), 60, 20, 0) / 2
    pixels[:, 10:110, 5:30] = 0
    path = geotiff(pixels.astype(np.uint8), nodata=0, interleave=interleave)
    image = (
        viewer.add_layer(image_layer(lw.open_image(path))) if own_reader else viewer.open(path)[0]
    )
    layers = lw.annotate(viewer, image)
    assert len(layers.segments.data) == 4
    assert list(layers.rectangles.features.length) == pytest.approx([18], abs=0.1)
    assert (
        vertex_error(layers.rectangles.data, lw.detect_rectangles(lw.open_image(path)).coords)
        < 1e-4
    )


def test_shapes_past_the_editable_count_are_shown_and_exported(
    viewer, boxes, notices, monkeypatch, tmp_path
):
    monkeypatch.setattr("napari_linework.plugin.layers.MAX_EDITABLE", 5)
    segments = lw.annotate(viewer, boxes).segments
    target = lw.live(segments)
    assert (len(segments.data), len(target.rest.data)) == (5, 3)
    assert target.rest in viewer.layers
    assert "Vectors layer" in notices()[-1]
    segments.remove([0])
    segments.add_lines([[0, 0], [0, 9]])
    assert (len(target.sheet), len(segments.data)) == (8, 5)
    segments.save(str(tmp_path / "all.csv"), plugin="napari-linework")
    assert len((tmp_path / "all.csv").read_text("utf-8").splitlines()) == 9
    target.filter(length=(1000, 2000))
    assert len(target.rest.data) == 0


def test_a_file_of_several_positions_still_calibrates_naparis_layer(viewer, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        for _ in range(2):
            sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
            tiff.write(rect((64, 64), 60, 20, 0).astype("f4"), metadata=sizes)
    (image,) = viewer.open(path)
    boxes = lw.annotate(viewer, image).rectangles
    assert boxes.features.length.tolist() == pytest.approx([30], abs=0.1)

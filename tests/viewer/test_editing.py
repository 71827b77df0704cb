"""Corrections, and what becomes of them."""

import numpy as np
import pandas as pd
import pytest
from drawing import corners, vertex_error
from napari.utils._test_utils import read_only_mouse_event as mouse
from napari.utils.interactions import (
    mouse_move_callbacks,
    mouse_press_callbacks,
    mouse_release_callbacks,
)

import napari_linework as lw
from napari_linework.plugin import corrections


@pytest.fixture
def layers(viewer, boxes):
    return lw.annotate(viewer, boxes)


def drag(layer, mode, start, stop):
    layer.mode = mode
    mouse_press_callbacks(layer, mouse(type="mouse_press", position=start, pos=start))
    for position in (np.add(start, stop) / 2 if mode != "direct" else start, stop):
        mouse_move_callbacks(
            layer, mouse(type="mouse_move", is_dragging=True, position=position, pos=position)
        )
    mouse_release_callbacks(layer, mouse(type="mouse_release", position=stop, pos=stop))


def move(layer, row, shift):
    data = layer.data
    data[row] = data[row] + np.asarray(shift, np.float32)
    layer.data = data


def test_drawing_and_stretching_with_the_mouse(layers):
    segments = layers.segments
    drag(segments, "add_line", (5, 5), (5, 15))
    new = segments.features.iloc[-1]
    assert (new.id, new.origin) == (8, "manual")
    assert new.length == pytest.approx(10, abs=0.05)
    assert np.isnan(new.score)
    segments.selected_data = {8}
    drag(segments, "direct", (5, 15), (5, 105))
    assert segments.features.length.iloc[-1] == pytest.approx(100, abs=0.05)
    lw.live(segments).undo()
    assert segments.features.length.iloc[-1] == pytest.approx(10, abs=0.05)


def test_a_stretched_detection_is_remeasured(layers):
    segments = layers.segments
    move(segments, 0, [[0, 0], segments.data[0][0] + (0, 100) - segments.data[0][1]])
    assert segments.features.loc[0, ["length", "origin"]].tolist() == [pytest.approx(100), "edited"]
    assert set(segments.features.origin[1:]) == {"detected"}


def test_undoing_a_run_brings_back_its_modes(viewer, boxes, layers):
    def modes_fit():
        return set(layers.modes.features.id) == set(layers.segments.features["mode"])

    first = set(layers.modes.features.id)
    lw.annotate(viewer, boxes, min_length=35)
    assert set(layers.modes.features.id) != first
    assert lw.live(layers.segments).undo()
    assert modes_fit()
    assert lw.live(layers.segments).redo()
    assert modes_fit()


def test_a_pasted_shape_gets_its_own_id(layers):
    segments = layers.segments
    segments.features["note"] = list("abcdefgh")
    segments.selected_data = {2}
    segments._copy_data()
    segments._paste_data()
    assert segments.features.iloc[-1][["id", "origin", "note"]].tolist() == [8, "manual", "c"]
    segments.remove([8])
    segments.add_lines([[0, 0], [3, 4]])
    assert segments.features.iloc[-1][["id", "length"]].tolist() == [9, 5]
    assert pd.isna(segments.features.note.iloc[-1])


def test_edits_are_precious(viewer, boxes, layers):
    segments = layers.segments
    segments.features["note"] = list("abcdefgh")
    before = segments.features.copy()
    segments.remove([3])
    assert lw.live(segments).undo()
    pd.testing.assert_frame_equal(segments.features.sort_values("id", ignore_index=True), before)
    assert lw.live(segments).redo()
    move(segments, 0, (1, 1))
    moved = segments.data[0]
    segments.add_lines([[120, 5], [120, 60]])
    for _ in range(2):
        lw.annotate(viewer, boxes, min_length=12)
        assert sorted(segments.features.origin) == ["detected"] * 6 + ["edited", "manual"]
        assert any(np.array_equal(shape, moved) for shape in segments.data)
        assert dict(segments.features[["id", "note"]].dropna().to_numpy()) == {
            n: "abcdefgh"[n] for n in range(8) if n != 3
        }


def test_a_deleted_rectangle_stays_deleted_and_a_drawn_one_is_not_doubled(viewer, boxes, layers):
    rectangles = layers.rectangles
    rectangles.remove([0, 1])
    rectangles.add_rectangles(corners((36, 64), 78, 32, 0))
    lw.annotate(viewer, boxes)
    assert list(rectangles.features.origin) == ["manual"]


def test_snapping_a_rough_line(layers):
    layers.segments.add_lines([[24, 28], [19, 100]])
    corrections.snap(layers.segments)
    assert vertex_error(layers.segments.data[-1], [(21, 24), (21, 104)]) < 0.7
    assert layers.segments.features.iloc[-1].contrast == pytest.approx(200, rel=0.05)


def test_snapping_a_rough_box_by_its_key(layers):
    layers.rectangles.add_rectangles(corners((94, 61), 56, 28, 13))
    snap = next(act for key, act in layers.rectangles.keymap.items() if str(key) == "Shift+F")
    snap(layers.rectangles)
    assert vertex_error(layers.rectangles.data[-1], corners((92, 64), 50, 24, 20)) < 0.15


def test_snapping_to_nothing_changes_nothing(layers, notices):
    layers.segments.add_lines([[3, 20], [5, 100]])
    corrections.snap(layers.segments)
    assert layers.segments.data[-1].tolist() == [[3, 20], [5, 100]]
    assert "Nothing in the image fits" in notices()[-1]


@pytest.mark.parametrize("kind", ["segments", "rectangles"])
def test_split_then_merge(layers, kind):
    layer = getattr(layers, kind)
    row = int(layer.features.length.idxmax())
    whole, count = layer.data[row], len(layer.data)
    layer.selected_data = {row}
    corrections.split(layer, at=np.array([30, 44]))
    assert sorted(np.ptp(layer.data[-2:], axis=1)[:, 1]) == pytest.approx([20, 60], abs=0.6)
    assert layer.features["id"].is_unique
    layer.selected_data = {count - 1, count}
    corrections.merge(layer)
    assert len(layer.data) == count
    assert vertex_error(layer.data[-1], whole) < 0.01


def test_squaring_up(layers):
    rectangles = layers.rectangles
    rectangles.add_polygons(corners((60, 60), 40, 20, 10, skew=8))
    assert rectangles.features["skew"].iloc[-1] == pytest.approx(8, abs=0.01)
    rectangles.selected_data = {2}
    corrections.square(rectangles)
    assert rectangles.shape_type[-1] == "rectangle"
    assert rectangles.features["skew"].iloc[-1] == pytest.approx(0, abs=1e-6)


def test_a_command_that_cannot_be_done_says_why(layers, notices):
    corrections.perform(corrections.COMMANDS["Merge"], layers.segments)
    assert notices()[-1] == "Select two or more shapes to merge."


def test_a_filter_hides_and_brings_back(layers, tmp_path):
    segments, target = layers.segments, lw.live(layers.segments)
    target.filter(angle=(175, 5))
    assert sorted(segments.features.length[segments.edge_color[:, 3] > 0].round()) == [80, 80]
    segments.selected_data = set(range(8))
    assert len(segments.selected_data) == 2
    segments.save(str(tmp_path / "level.csv"), plugin="napari-linework")
    assert len(pd.read_csv(tmp_path / "level.csv")) == 2
    target.filter(angle=None)
    assert (segments.edge_color[:, 3] == 1).all()


def test_colours_survive_unknown_values(layers):
    lw.live(layers.segments).colour_by("score")
    layers.segments.add_lines([[0, 0], [3, 4]])
    assert (layers.segments.edge_color[:, 3] == 1).all()
    assert len(np.unique(layers.segments.edge_color, axis=0)) > 3


def test_picking_a_mode_selects_its_segments(layers):
    layers.modes.selected_data = {2}
    assert list(layers.segments.features["mode"][list(layers.segments.selected_data)]) == [
        layers.modes.features["id"][2]
    ]


def test_other_shapes_are_measured_as_far_as_they_can_be(layers):
    layers.segments.add_paths([[0, 0], [0, 10], [10, 10]])
    layers.rectangles.add_ellipses(corners((60, 60), 40, 20, 0))
    assert layers.segments.features.length.iloc[-1] == 20
    assert layers.rectangles.features.area.iloc[-1] == pytest.approx(200 * np.pi)

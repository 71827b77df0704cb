"""Our own two formats: the shapes file and the settings file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_linework as lw
from napari_linework.io.native import read_native
from napari_linework.plugin.files import read_layers
from napari_linework.sheets.sheet import from_results

VERSION_1 = Path(__file__).with_name("version-1.json")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=6,
)


def test_version_1_opens_whole():
    segments, rectangles, modes = read_native(VERSION_1)
    assert (len(segments), len(rectangles), len(modes), len(segments.rejected)) == (3, 1, 4, 1)
    assert rectangles.features.area[0] == pytest.approx(252, abs=0.1)
    assert (rectangles.unit, rectangles.placement.georeference.transform[2]) == ("m", 500000)


def test_everything_is_kept_exactly(geotiff, tmp_path):
    sheet = from_results(lw.detect_segments(lw.open_image(geotiff())), {"find": "segments"})
    own = {
        "text": ["a", None, "\ud800", "nan"],
        "count": pd.array([1, None, 2**60, 4], "Int64"),
        "single": np.array([0.1, np.nan, -np.inf, 1], "f4"),
        "when": pd.to_datetime(["2020-01-02", None, "2021-03-04", "2022-05-06"]),
        "flag": [True, False, True, False],
    }
    sheet = replace(sheet, features=sheet.features.assign(**own), limits={"length": (1, np.inf)})
    (again,) = read_native(lw.save(tmp_path / "a.json", sheet)[0])
    pd.testing.assert_frame_equal(again.features, sheet.features, check_exact=True)
    np.testing.assert_array_equal(again.vertices, sheet.vertices)
    assert (again.placement, again.limits, again.settings) == (
        sheet.placement,
        sheet.limits,
        sheet.settings,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VERSION_1.read_bytes()[:900], "cut short"),
        (b"", "cut short"),
        (b"[" * 100_000, "not JSON"),
        (b'{"type": "FeatureCollection"}', "not a napari-linework file"),
        (b'{"format": "napari-linework", "version": 2}', "newer napari-linework"),
        (b'{"format": "napari-linework", "version": 1}', "damaged at layers"),
    ],
    ids=["truncated", "empty", "deep", "foreign", "newer", "hollow"],
)
def test_a_bad_file_gets_a_clear_message(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_native(tmp_path / "a.json")


@settings(max_examples=settings.default.max_examples * 5)
@given(data=st.data(), value=JSON)
def test_a_mangled_file_opens_or_is_refused_by_name(tmp_path, data, value):
    document = json.loads(VERSION_1.read_text())
    holder, key = document["layers"], data.draw(st.integers(0, 2))
    for _ in range(data.draw(st.integers(1, 4))):
        if isinstance(holder[key], dict | list) and holder[key]:
            holder = holder[key]
            key = data.draw(
                st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
            )
    holder[key] = value
    (tmp_path / "a.json").write_text(json.dumps(document))
    try:
        outcome = len(read_layers(str(tmp_path / "a.json")))
    except ValueError as error:
        outcome = str(error)
    assert outcome == 3 or "a.json is damaged" in outcome


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_people_save_them(tmp_path, encoding):
    path = tmp_path / "réglages du café.json"
    path.write_bytes('{\r\n  "feature": "dark",\r\n  "min_length": 20\r\n}\r\n'.encode(encoding))
    assert lw.load_settings(path) == lw.Settings("both", {"feature": "dark", "min_length": 20})


@given(
    st.dictionaries(
        st.sampled_from(["find", "method", "k", "min_size", "labels", "version", "typo"]),
        JSON,
        max_size=2,
    )
)
def test_mangled_settings_load_or_are_refused_by_name(tmp_path, values):
    (tmp_path / "mine.json").write_text(json.dumps(values))
    try:
        outcome = lw.load_settings(tmp_path / "mine.json")
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, lw.Settings) or "mine.json" in outcome

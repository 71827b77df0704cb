"""Blocks, lazy arrays and clusters."""

import os
import signal

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray
import zarr
from distributed import Client, LocalCluster
from drawing import corners, crossing, noisy, rect, ridge, vertex_error

import napari_linework as lw
from napari_linework import cli
from napari_linework.pipeline import blocks

SIZE = 1500
BOXES = [
    ((500, 496), 60, 30, 20),
    ((200, 1008), 40, 40, 0),
    ((900, 750), 1300, 40, 5),
    ((1250, 700), 900, 200, -4),
]


@pytest.fixture(scope="module")
def town():
    """Rectangles on the seams of 500 px blocks, two of them larger than a block with its halo."""
    return noisy(20 + sum(rect(*box, size=SIZE) for box in BOXES), 2).astype(np.uint8)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 500)


@pytest.mark.usefixtures("small_blocks")
def test_shapes_across_seams_come_out_once_and_whole(town):
    truth = [corners(*box) for box in BOXES]
    found, segments = lw.detect_rectangles(town), lw.detect_segments(town)
    assert (len(found), len(segments), len(segments.modes)) == (4, 16, 16)
    assert vertex_error(found.coords, truth) < 0.2
    assert vertex_error(segments.coords, truth) < 1


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "ends", [[(100, 30), (1400, 1450)], [(495.5, 20), (495.5, 1480)]], ids=["across", "along"]
)
@pytest.mark.parametrize("kind", ["bright", "drawn"])
def test_a_long_line_and_the_seams(ends, kind):
    line = ridge(*ends, size=SIZE)
    found = (
        lw.detect_segments(noisy(30 * line, 3), feature="bright", min_length=40)
        if kind == "bright"
        else lw.detect_segments(line > 0.9)
    )
    assert len(found) == 1
    assert vertex_error(found.coords, ends) < 2


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "wrap",
    [
        lambda pixels: da.from_array(pixels, 64),
        lambda pixels: da.from_array(pixels, (1500, 333)),
        lambda pixels: zarr.array(pixels, chunks=(200, 200)),
        xarray.DataArray,
        lambda pixels: xarray.DataArray(pixels).chunk(400),
    ],
    ids=["dask 64", "dask strips", "zarr", "xarray", "lazy xarray"],
)
def test_chunks_change_nothing(town, wrap):
    np.testing.assert_array_equal(
        lw.detect_segments(wrap(town)).coords, lw.detect_segments(town, workers=1).coords
    )


def test_a_straight_edge_in_small_chunks():
    image = np.zeros((256, 256), np.uint8)
    image[:, 128:] = 200
    assert lw.detect_segments(da.from_array(image, 64)).coords[..., 1].tolist() == [
        pytest.approx([127.5] * 2, abs=0.2)
    ]


def test_cancelling_a_stack():
    def cancel(done):
        if done > 0.1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        lw.detect_segments(np.array([crossing()] * 50), progress=cancel)


@pytest.fixture
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False},
    ) as started:
        yield started


def test_a_cluster_gives_the_local_result_though_a_worker_dies(cluster, tmp_path):
    movie = np.array([noisy(crossing(), 3, seed) for seed in range(40)], "f4")
    tifffile.imwrite(path := tmp_path / "movie.tif", movie)
    expected = lw.detect_segments(movie, feature="bright").coords
    with Client(cluster) as client:
        doomed = [next(iter(client.run(os.getpid).values()))]

        def kill_one(done):
            if done > 0.1 and doomed:
                os.kill(doomed.pop(), signal.SIGTERM)

        found = lw.detect_segments(lw.open_image(path), feature="bright", progress=kill_one)
        assert not doomed
        np.testing.assert_array_equal(found.coords, expected)
        lazy = da.from_array(movie, (1, 64, 64)).persist()
        np.testing.assert_array_equal(lw.detect_segments(lazy, feature="bright").coords, expected)
    np.save(tmp_path / "one.npy", movie[0])
    command = [
        "segments",
        str(path),
        str(tmp_path / "one.npy"),
        "--feature",
        "bright",
        "-o",
        str(tmp_path / "out.csv"),
    ]
    assert cli.main([*command, "--scheduler", cluster.scheduler_address]) == 0
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(expected) + 2

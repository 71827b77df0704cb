"""Files that claim more than the limits, or more than they hold, under a memory cap."""

import json
import os
import re
import struct
import subprocess
import sys
import zlib

import mrcfile
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from PIL import Image

SMALL = np.zeros((8, 8), np.uint8)


def patch(path, offset, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)


def png(path, side):
    Image.fromarray(SMALL).save(path)
    patch(path, 16, ">II", side, side)
    patch(path, 29, ">I", zlib.crc32(path.read_bytes()[12:29]))


def tiff(path, side):
    tifffile.imwrite(path, SMALL, metadata=None)
    with tifffile.TiffFile(path) as file:
        places = [file.pages[0].tags[name].valueoffset for name in ("ImageWidth", "ImageLength")]
    for place in places:
        patch(path, place, "<I", side)


def sparse_geotiff(path, side):
    place = rasterio.Affine(1, 0, 5e5, 0, -1, 54e5)
    tiles = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True}
    rasterio.open(path, "w", "GTiff", side, side, 1, "EPSG:32632", place, "uint8", **tiles).close()


def npy(path, side):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(64))


def mrc(path, side):
    mrcfile.write(path, SMALL)
    patch(path, 0, "<ii", side, side)


def empty_zarr(path, side):
    zarr.create_array(path, shape=(side, side), chunks=(1024, 1024), dtype="u1")


def hyperstack(path, frames):
    about = f"ImageJ=1.54\nimages={frames}\nframes={frames}\n"
    tifffile.imwrite(path, SMALL, description=about, metadata=None)


def shaped_stack(path, frames):
    tifffile.imwrite(path, SMALL, description=json.dumps({"shape": [frames, 8, 8]}), metadata=None)


def ome_stack(path, frames):
    tifffile.imwrite(path, SMALL, ome=True)
    about = tifffile.tiffcomment(path).replace('SizeT="1"', f'SizeT="{frames}"')
    tifffile.tiffcomment(path, about)


CLAIMS = {
    "huge.png": (png, 100_000, "limit"),
    "short.png": (png, 9000, "truncated"),
    "huge.tif": (tiff, 2**31, "limit"),
    "short.tif": (tiff, 100_000, "cut short"),
    "map.tif": (sparse_geotiff, 900_000, "limit"),
    "frames.tif": (hyperstack, 10**9, "limit"),
    "shaped.tif": (shaped_stack, 10**9, "limit|cut short"),
    "frames.ome.tif": (ome_stack, 10**9, "limit"),
    "huge.npy": (npy, 10**8, "file size"),
    "short.mrc": (mrc, 100_000, "cut short"),
    "huge.zarr": (empty_zarr, 10**7, "limit"),
}
CAPPED = """
import resource, sys
from napari_linework.cli import main
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_each_is_refused_for_its_own_cause_within_two_gigabytes(tmp_path):
    for name, (write, size, _) in CLAIMS.items():
        write(tmp_path / name, size)
    command = [sys.executable, "-c", CAPPED, "segments", ".", "-o", "out.csv", "--workers", "1"]
    threads = {"OPENBLAS_NUM_THREADS": "1"}  # each reserves address space
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | threads, capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 1
    for name, (_, _, cause) in CLAIMS.items():
        assert re.search(f"linework: {name}: .*({cause})", run.stderr), name

"""Images in."""

import pickle
import sys

import imagecodecs
import mrcfile
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from drawing import noisy, rect
from PIL import Image

import napari_linework as lw
from napari_linework.batch import image_paths

BOX = noisy(rect((64, 64), 60, 20, 0) + 20, 2).astype(np.uint8)


def length_and_unit(path, **options):
    found = lw.detect_rectangles(pickle.loads(pickle.dumps(lw.open_image(path, **options))))
    return round(found.features.length[0], 1), found.frame.placement.unit(found.frame.axes)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.png", mode) for mode in ("L", "LA", "P", "RGB", "RGBA", "I;16")),
        ("a.JPG", "L"),
        ("a.jpeg", "CMYK"),
    ],
)
def test_pictures(tmp_path, name, mode):
    Image.fromarray(BOX).convert(mode).save(tmp_path / name)
    assert length_and_unit(tmp_path / name) == (pytest.approx(60, abs=0.2), "px")


def test_exif_orientation_is_as_napari_shows_it(tmp_path):
    from napari_builtins.io import magic_imread

    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(BOX[:100]).save(tmp_path / "turned.jpg", exif=exif)
    shown = magic_imread(str(tmp_path / "turned.jpg"))
    np.testing.assert_array_equal(lw.open_image(tmp_path / "turned.jpg").array, shown)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"compression": "lzw", "tile": (32, 32), "byteorder": ">"}, (60, "px")),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, (60, "px")),
        ({"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}, (30, "µm")),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}, (30, "µm")),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "\\u00B5m"}}, (30, "µm")),
        (
            {
                "ome": True,
                "metadata": {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5},
            },
            (30000, "nm"),
        ),
    ],
)
def test_tiff_pixel_sizes(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", BOX.astype(np.uint16), **options)
    assert length_and_unit(tmp_path / "a.tif") == (
        pytest.approx(expected[0], rel=0.003),
        expected[1],
    )


def test_a_hyperstack_keeps_its_axes(tmp_path):
    stack = np.zeros((2, 3, 4, 128, 128), np.uint8)
    stack[1, 2, 3] = BOX
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    image = lw.open_image(tmp_path / "a.tif")
    assert image.frame.placement.axis_labels == tuple("tzcyx")
    assert lw.detect_rectangles(image).coords[:, 0, :3].tolist() == [[1, 2, 3]]
    assert lw.detect_rectangles(image, channel_axis=2).coords[:, 0, :2].tolist() == [[1, 2]]


def test_a_tiff_pyramid(tmp_path):
    big = np.kron(BOX, np.ones((2, 2), np.uint8))
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(big, subifds=1, tile=(64, 64))
        tiff.write(BOX, subfiletype=1, tile=(64, 64))
    assert length_and_unit(tmp_path / "a.ome.tif", level=1) == (pytest.approx(120, abs=0.3), "px")
    with pytest.raises(ValueError, match="levels are 0 to 1"):
        lw.open_image(tmp_path / "a.ome.tif", level=2)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("level", [0, 1])
def test_ome_zarr(tmp_path, version, level):
    root = zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=version)
    root["0"], root["1"] = np.kron(BOX, np.ones((1, 2, 2), np.uint8)), BOX[None]
    axes = [{"name": "c"}, *({"name": name, "unit": "micrometer"} for name in "yx")]
    datasets = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [1, size, size]}]}
        for n, size in enumerate((0.25, 0.5))
    ]
    pyramid = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    root.attrs.update({"ome": pyramid} if version == 3 else pyramid)
    assert length_and_unit(tmp_path / "a.ome.zarr", level=level) == (
        pytest.approx(30, abs=0.1),
        "µm",
    )


def test_mrc_and_npy(tmp_path):
    mrcfile.write(tmp_path / "a.mrc", BOX.astype("f2"), voxel_size=2)
    np.save(tmp_path / "a.npy", BOX.astype(">i4"))
    assert length_and_unit(tmp_path / "a.mrc") == (pytest.approx(120, abs=0.3), "Å")
    assert length_and_unit(tmp_path / "a.npy") == (pytest.approx(60, abs=0.2), "px")


@pytest.mark.parametrize("bands", [2, 4, 8])
def test_the_last_band_is_a_band(geotiff, bands):
    pixels = noisy(np.full((bands, 128, 128), 50), 2).astype(np.uint8)
    pixels[-1] = BOX
    assert length_and_unit(geotiff(pixels)) == (pytest.approx(18, abs=0.1), "m")


@pytest.mark.parametrize("kind", ["nodata", "alpha"])
def test_a_files_gaps_make_no_edge(geotiff, kind):
    pixels = noisy(np.full((4, 128, 128), 100), 2).astype(np.uint8)
    pixels[3], pixels[:, :, :40] = 255, 0
    path = (
        geotiff(pixels[:1], nodata=0)
        if kind == "nodata"
        else geotiff(pixels, photometric="RGB", alpha="YES")
    )
    assert len(lw.detect_segments(lw.open_image(path))) == 0


@pytest.mark.parametrize("suffix", [".png", ".tif", ".mrc", ".npy", ".zarr", ".doc"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"bad{suffix}").write_bytes(b"not an image" * 200)
    with pytest.raises(ValueError, match=f"Cannot read .*bad{suffix}"):
        lw.open_image(path)


def test_a_missing_library_names_its_extra(geotiff, monkeypatch):
    path = geotiff()
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(ImportError, match=r"napari-linework\[geo\]"):
        lw.open_image(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", [{}, {"imagej": True}, {"ome": True}, {"metadata": None}])
def test_a_stack_that_is_cut_short_is_not_read_in_part(tmp_path, kind, compression):
    tifffile.imwrite(
        path := tmp_path / "a.tif", np.array([BOX] * 6), compression=compression, **kind
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="cut short"):
        lw.open_image(path)


def test_an_imagej_stack_of_one_page(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.array([BOX] * 20), imagej=True, truncate=True)
    assert lw.open_image(path).array.shape == (20, 128, 128)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="cut short"):
        lw.open_image(path)


def test_a_frame_that_kept_its_stacks_description(tmp_path):
    Image.fromarray(BOX).save(tmp_path / "a.tif", description="ImageJ=1.54\nimages=20\nslices=20\n")
    assert length_and_unit(tmp_path / "a.tif") == (pytest.approx(60, abs=0.2), "px")


def write_series(path, images, **about):
    with tifffile.TiffWriter(path) as tiff:
        for image in images:
            tiff.write(image, metadata=about)
    return path


def test_every_position_is_searched_but_no_thumbnail(tmp_path):
    images = [BOX[::4, ::4], BOX, BOX.T, BOX]
    path = write_series(tmp_path / "a.ome.tif", images, PhysicalSizeX=0.5, PhysicalSizeY=0.5)
    found = lw.detect_rectangles(lw.open_image(path))
    assert found.features.angle.round().groupby(found.coords[:, 0, 0]).sum().tolist() == [0, 90, 0]
    assert length_and_unit(path) == (pytest.approx(30, abs=0.1), "µm")


def write_split(folder, images):
    """A set of OME-TIFFs. Each image is a pixel size and the names of its frames' files."""
    about = "".join(
        f'<Image ID="Image:{number}"><Pixels DimensionOrder="XYTZC" Type="uint8" SizeX="128"'
        f' SizeY="128" SizeZ="1" SizeC="1" SizeT="{len(names)}" PhysicalSizeX="{size}"'
        f' PhysicalSizeY="{size}">'
        + "".join(
            f'<TiffData FirstT="{frame}" IFD="0"><UUID FileName="{name}.ome.tif">{name}</UUID>'
            "</TiffData>"
            for frame, name in enumerate(names)
        )
        + "</Pixels></Image>"
        for number, (size, names) in enumerate(images)
    )
    for name in "".join(names for _, names in images):
        xml = f'<?xml version="1.0"?><OME UUID="{name}">{about}</OME>'
        tifffile.imwrite(folder / f"{name}.ome.tif", BOX, description=xml, metadata=None)


def test_a_split_ome_tiff_is_searched_once(tmp_path):
    write_split(tmp_path, [(0.5, "ab"), (2, "c")])
    assert [path.name for path in image_paths([tmp_path])] == ["a.ome.tif", "c.ome.tif"]
    assert lw.open_image(tmp_path / "b.ome.tif").array.shape == (2, 128, 128)
    assert length_and_unit(tmp_path / "b.ome.tif") == (pytest.approx(30, abs=0.1), "µm")
    assert lw.open_image(tmp_path / "c.ome.tif").array.shape == (128, 128)


def test_a_split_ome_tiff_needs_its_own_parts_only(tmp_path):
    write_split(tmp_path, [(0.5, "d"), (0.5, "ab"), (2, "c")])
    for name in "bd":
        (tmp_path / f"{name}.ome.tif").unlink()
    with pytest.raises(ValueError, match=r"b\.ome\.tif, which is not beside it"):
        lw.open_image(tmp_path / "a.ome.tif")
    renamed = (tmp_path / "c.ome.tif").rename(tmp_path / "mine.tif")
    assert length_and_unit(renamed) == (pytest.approx(120, abs=0.3), "µm")


def test_images_of_different_sizes_are_not_skipped(tmp_path):
    with pytest.raises(ValueError, match="2 images differ"):
        lw.open_image(write_series(tmp_path / "a.tif", [BOX, BOX[:100]]))


@pytest.mark.parametrize("on_map", [False, True])
def test_a_palette_gives_its_colours(tmp_path, geotiff, on_map):
    grays = np.random.default_rng(0).permutation(256)
    indices = np.argsort(grays)[BOX].astype(np.uint8)
    if on_map:
        with rasterio.open(path := geotiff(indices[None]), "r+") as file:
            file.write_colormap(1, {index: (gray,) * 3 for index, gray in enumerate(grays)})
    else:
        tifffile.imwrite(path := tmp_path / "a.tif", indices, colormap=np.uint16([grays * 257] * 3))
    np.testing.assert_array_equal(lw.open_image(path).array, np.dstack([BOX] * 3))


def test_labels_may_be_colours(tmp_path):
    labels = np.zeros((64, 96), np.uint8)
    labels[10:40, 10:40], labels[10:40, 40:80] = 1, 2
    picture = Image.fromarray(labels)
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    picture.save(tmp_path / "a.png")
    found = lw.detect_rectangles(lw.open_image(tmp_path / "a.png"), labels=True)
    assert sorted(found.features.length) == pytest.approx([30, 40], abs=0.3)


def test_an_overview_keeps_its_place_on_the_map(geotiff):
    with rasterio.open(path := geotiff(np.kron(BOX, np.ones((1, 2, 2), "u1"))), "r+") as file:
        file.build_overviews([2])
    assert length_and_unit(path, level=1) == (pytest.approx(36, abs=0.2), "m")


@pytest.mark.parametrize("kind", ["one band", "no CRS", "gray with alpha"])
def test_other_gaps_make_no_edge(tmp_path, geotiff, kind):
    pixels, path = noisy(np.full((3, 128, 128), 100), 2).astype("i2"), tmp_path / "a.tif"
    pixels[1, :, :40] = -9999
    if kind == "one band":
        path = geotiff(pixels, nodata=-9999)
    elif kind == "no CRS":
        tifffile.imwrite(path, pixels[1], extratags=[(42113, "s", 0, "-9999", True)])
    else:
        layers = np.dstack([pixels[0], 255 * (pixels[1] > 0)]).astype("u1")
        tifffile.imwrite(path, layers, extrasamples=["unassalpha"])
    assert len(lw.detect_segments(lw.open_image(path))) == 0


def test_a_colour_png_keeps_all_sixteen_bits(tmp_path):
    pixels = np.dstack([BOX.astype(np.uint16)] * 3)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    np.testing.assert_array_equal(lw.open_image(tmp_path / "a.png").array, pixels)


def test_unsigned_bytes_in_an_mrc_file(tmp_path):
    with mrcfile.new(tmp_path / "a.mrc", BOX.view(np.int8)) as file:
        file.header.dmax = BOX.max()
    np.testing.assert_array_equal(lw.open_image(tmp_path / "a.mrc").array, BOX)

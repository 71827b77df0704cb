"""Threads, memory, start-up and scale. Each measurement runs in a process of its own."""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def in_new_process(code, **environment):
    start = time.perf_counter()
    output = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    return output.strip(), time.perf_counter() - start


def peak_megabytes():
    """On Linux. The standard `ru_maxrss` would start from the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def threads():
    """Two workers against one, and against merely reading the image."""
    import workloads

    import napari_linework as lw

    for name, detect, make in (
        ("edges", lw.detect_segments, workloads.gray),
        ("bright lines", partial(lw.detect_segments, feature="bright"), workloads.filaments),
        ("rectangles", lw.detect_rectangles, workloads.village),
    ):
        for shape in ((1728, 2304), (3360, 4480)):
            image = make(shape)
            one, two = (
                workloads.best_time(partial(detect, image, workers=count), 2) for count in (1, 2)
            )
            floor = workloads.best_time(image.max)
            print(f"{name}, {np.prod(shape) / 1e6:.0f} MP: {1e3 * two:.0f} ms,", end=" ")
            print(f"{one / two:.2f} times one worker; reading it takes {1e3 * floor:.2f} ms")


def peak_of(kind):
    import psutil
    import workloads

    import napari_linework as lw

    detect, make = {
        "edges": (lw.detect_segments, workloads.gray),
        "colour edges": (lw.detect_segments, workloads.photograph),
        "bright lines": (partial(lw.detect_segments, feature="bright"), workloads.filaments),
        "rectangles": (lw.detect_rectangles, workloads.village),
    }[kind]
    detect(make((480, 640)))
    image = make((3360, 4480))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = psutil.Process().memory_info().rss / 2**20
    detect(image)
    print(f"{(peak_megabytes() - before) * 2**20 / 15e6:.1f} bytes a pixel")


def memory():
    """Peak memory beyond the input, at 15 MP."""
    for kind in ("edges", "colour edges", "bright lines", "rectangles"):
        print(f"{kind}:", in_new_process(f"import resources; resources.peak_of({kind!r})")[0])


def startup():
    """Import, first result, and compiling."""
    setup = (
        "import numpy as np, napari_linework as lw;"
        "image = np.random.default_rng(0).integers(0, 20, (480, 640), 'u1');"
        "image[99:200, 99:300] += 99;"
    )
    calls = {
        "edges": "lw.detect_segments(image).coords",
        "bright lines": "lw.detect_segments(image, feature='bright').coords",
        "rectangles": "lw.detect_rectangles(image).coords",
    }
    print(f"import: {min(in_new_process('import napari_linework')[1] for _ in range(3)):.2f} s")
    for name, call in calls.items():
        with TemporaryDirectory() as cache:
            cold, warm, other = (
                in_new_process(setup + code, NUMBA_CACHE_DIR=cache)[1]
                for code in (call, call, f"image = image.astype('f4'); {call}")
            )
        print(f"{name}: first {cold:.1f} s, then {warm:.2f} s, new type +{other - warm:.1f} s")


def run_file(path, kind):
    import napari_linework as lw

    detect = getattr(lw, f"detect_{kind}")
    image = lw.open_image(path)
    detect(np.asarray(image.array[(slice(0, 256),) * 2 if image.channel_axis else 0]))
    start = time.perf_counter()
    count = len(detect(image))
    print(
        f"{count:,} {kind} in {time.perf_counter() - start:.1f} s, peak {peak_megabytes():.0f} MB"
    )


def scale():
    """A 30,000 x 30,000 RGB image in uncompressed Zarr, and a series of frames."""
    import tifffile
    import workloads
    import zarr

    import napari_linework as lw
    from napari_linework.execution.threads import Team
    from napari_linework.options import Options
    from napari_linework.pipeline.blocks import blocks_of
    from napari_linework.planes import as_stack

    with TemporaryDirectory() as name:
        huge, patch = Path(name, "huge.zarr"), workloads.village((2880, 3840))
        array = zarr.create_array(
            huge, shape=(30000, 30000, 3), chunks=(960, 1280, 3), dtype="u1", compressors=None
        )
        for row in range(0, 30000, 2880):
            for col in range(0, 30000, 3840):
                array[row : row + 2880, col : col + 3840] = patch[: 30000 - row, : 30000 - col]
        blocks, start = blocks_of(as_stack(array), Options()), time.perf_counter()
        Team(2).map(lambda block: array[block.window].size, blocks)
        print(f"only reading the same blocks: {time.perf_counter() - start:.1f} s")
        image = workloads.village((3360, 4480))
        for kind in ("segments", "rectangles"):
            pace = workloads.best_time(partial(getattr(lw, f"detect_{kind}"), image)) * 900 / 15.05
            said = in_new_process(f"import resources; resources.run_file({str(huge)!r}, {kind!r})")[
                0
            ]
            print(f"900 MP: {said}; at the pace of 15 MP in memory, {pace:.1f} s")
        for frames in (50, 500):
            tifffile.imwrite(
                movie := Path(name, "movie.tif"),
                np.broadcast_to(workloads.filaments((1024, 1024)), (frames, 1024, 1024)),
            )
            print(
                f"{frames} frames:",
                in_new_process(f"import resources; resources.run_file({str(movie)!r}, 'segments')")[
                    0
                ],
            )


def growth():
    """Rectangles on repeating patterns: the time for ten times the area."""
    import workloads

    import napari_linework as lw

    rows, cols = np.indices((1900, 1900))
    patterns = {
        "checkerboard": (rows // 20 + cols // 20) % 2,
        "brick wall": (rows % 20 > 2) & ((cols + rows // 20 % 2 * 20) % 40 > 2),
    }
    for name, pattern in patterns.items():
        image = (100 * pattern + np.random.default_rng(0).normal(50, 3, pattern.shape)).astype(
            np.uint8
        )
        small, large = (
            workloads.best_time(partial(lw.detect_rectangles, part))
            for part in (image[:600, :600], image)
        )
        print(f"{name}: {large / small:.1f} times, {large:.2f} s in all")


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (threads, memory, startup, scale, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(suites), help=" ".join(suites))
    for chosen in parser.parse_args().suites:
        print(f"{chosen}: {suites[chosen].__doc__}")
        suites[chosen]()

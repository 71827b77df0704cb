"""Save results, in the format that the file's name asks for."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_linework.io.atomic import replacing
from napari_linework.io.gis import write_geojson, write_geopackage
from napari_linework.io.pictures import write_overlay, write_rois, write_yolo
from napari_linework.io.tables import frames, write_csv
from napari_linework.sheets.sheet import RECTANGLES, Sheet, adopted, from_results
from napari_linework.source import as_source

NATIVE = ".json"
ON_MAPS = {".gpkg": write_geopackage, ".geojson": write_geojson}
PER_IMAGE = (".zip", ".txt", ".png")
SUFFIXES = (NATIVE, ".csv", *ON_MAPS, *PER_IMAGE)
MAX_PLANE_FILES = 100_000

Writer = Callable[[Path], None]


def save(
    path: str | os.PathLike[str], *results: Any, image: Any = None, overwrite: bool = False
) -> list[Path]:
    """Save `Segments`, `Rectangles` or `Modes`, and return the files that were written.

    The end of `path` picks the format: .json (Linework's own), .csv, .gpkg, .geojson, .zip (ImageJ
    ROIs), .txt (YOLO oriented boxes) or .png (an overlay, which needs `image`). The last two take a
    file for each plane. A file that exists raises FileExistsError, unless `overwrite` is set.
    """
    sheets = [part if isinstance(part, Sheet) else from_results(part) for part in results]
    if not sheets:
        raise ValueError("There is nothing to save.")
    return save_sheets(
        Path(path), sheets, {sheet.image: image for sheet in sheets}, bool(overwrite)
    )


def check_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"Cannot write {path}: its name must end in one of {', '.join(SUFFIXES)}")
    return path.suffix.lower()


def save_sheets(
    path: Path, sheets: Sequence[Sheet], images: Mapping[str, Any], overwrite: bool | Path
) -> list[Path]:
    """Write the sheets, and return the files.

    `images` holds their pixels by name, for overlays. `overwrite` may be the one file that it is
    allowed for.
    """
    writers = _writers(path, sheets, images)
    if overwrite is not True:
        refuse_to_overwrite(target for target in writers if target != overwrite)
    for target, write in writers.items():
        with replacing(target) as draft:
            write(draft)
    return list(writers)


def refuse_to_overwrite(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise FileExistsError(f"{path} exists, and is overwritten only if you ask for that")


def _writers(path: Path, sheets: Sequence[Sheet], images: Mapping[str, Any]) -> dict[Path, Writer]:
    suffix = check_suffix(path)
    if suffix == NATIVE:
        from napari_linework.io.native import write_native  # pydantic is slow to import

        return {path: partial(write_native, sheets=sheets)}
    sheets = [adopted(sheet.take(sheet.shown())) for sheet in sheets]
    if suffix not in PER_IMAGE:
        return {path: partial(ON_MAPS.get(suffix, write_csv), sheets=sheets)}
    if suffix == ".txt":
        sheets = [sheet for sheet in sheets if sheet.kind == RECTANGLES]
        if not sheets:
            raise ValueError("YOLO labels hold rectangles, and there are only other shapes here.")
    by_image: dict[str, list[Sheet]] = {}
    for sheet in sheets:
        by_image.setdefault(sheet.image, []).append(sheet)
    writers: dict[Path, Writer] = {}
    for name, target in targets_for(path, list(by_image)).items():
        if suffix == ".zip":
            writers[target] = partial(write_rois, sheets=by_image[name])
        else:
            writers |= _plane_writers(target, by_image[name], images.get(name))
    return writers


def targets_for(path: Path, names: Sequence[str]) -> dict[str, Path]:
    """A file for each image: `path` for one, and for several, `path` with each one's name added."""
    if len(names) == 1:
        return {names[0]: path}
    targets, taken = {}, set()
    for name in names:
        stem = f"{path.stem}_{Path(name).stem}"
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        targets[name] = path.with_name(stem + path.suffix)
    return targets


def _plane_writers(path: Path, sheets: list[Sheet], image: Any) -> dict[Path, Writer]:
    first = sheets[0]
    sizes = [first.image_shape[axis] for axis in first.other_axes] if first.image_shape else []
    count = int(np.prod(sizes))
    if count > MAX_PLANE_FILES:
        raise ValueError(
            f"That would be {count:,} files, one a plane; the limit is {MAX_PLANE_FILES:,}"
        )
    stack = None
    if path.suffix.lower() == ".png":
        if image is None:
            raise ValueError("An overlay needs the image too.")
        stack = as_source(image, "auto", None, None)[1]
    numbers = [frames(sheet) for sheet in sheets]
    writers: dict[Path, Writer] = {}
    for frame, index in enumerate(np.ndindex(*sizes)):
        numbered = path.with_stem(f"{path.stem}_{frame:0{len(str(count - 1))}}")
        target = numbered if count > 1 else path
        here = [sheet.take(number == frame) for sheet, number in zip(sheets, numbers, strict=True)]
        if stack is None:
            writers[target] = partial(write_yolo, sheets=here)
        else:
            own = _index_in(stack, index, sizes)
            writers[target] = partial(write_overlay, sheets=here, stack=stack, index=own)
    return writers


def _index_in(stack: Any, index: tuple[int, ...], sizes: list[int]) -> tuple[int, ...]:
    """A plane's index in a level that may have fewer planes."""
    return tuple(at * own // size for at, own, size in zip(index, stack.shape, sizes, strict=False))

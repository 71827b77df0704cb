"""Detect in many files. One bad file does not stop the rest, and an interrupted run resumes."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from napari_linework.execution.scheduling import run_each
from napari_linework.execution.threads import Progress, available_cores
from napari_linework.io.atomic import replacing
from napari_linework.io.export import (
    ON_MAPS,
    PER_IMAGE,
    check_suffix,
    refuse_to_overwrite,
    save_sheets,
    targets_for,
)
from napari_linework.io.gis import georeference_of
from napari_linework.io.images import files_of, is_image, open_image
from napari_linework.settings import Settings
from napari_linework.sheets.sheet import Sheet, from_results
from napari_linework.source import Source, as_source

_SMALL_FILE = 12_000_000  # values; several such files are worked on at once


@dataclass(frozen=True)
class Recipe:
    """What to do with each file."""

    settings: Settings
    level: int = 0
    channel_axis: int | str = "auto"

    def open(self, path: Path) -> Source:
        source = as_source(open_image(path, level=self.level), self.channel_axis, None, None)[0]
        return replace(source, frame=source.frame._replace(name=str(path)))


def image_paths(inputs: Iterable[Path]) -> list[Path]:
    """The named files, and the images in the named folders and below them, each once."""
    paths: dict[frozenset[Path], Path] = {}

    def visit(path: Path) -> None:
        if not path.is_dir() or is_image(path):
            paths.setdefault(files_of(path), path)
            return
        for child in sorted(path.iterdir()):
            is_folder = child.is_dir() and not child.is_symlink()
            if not child.name.startswith(".") and (is_folder or is_image(child)):
                visit(child)

    for path in inputs:
        visit(path)
    return list(paths.values())


def run_batch(
    paths: list[Path],
    output: Path,
    recipe: Recipe,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = lambda files: None,
    on_error: Callable[[Path, str], None] = lambda path, cause: None,
) -> tuple[list[Sheet], list[Path]]:
    """Return the results of the files that worked, and the files written.

    Results wait in a folder beside `output` until it is written, so the same call picks up where an
    interrupted one stopped. `progress` gets the number of files done.
    """
    suffix = check_suffix(output)
    if suffix == ".txt" and recipe.settings.find == "segments":
        raise ValueError("YOLO labels hold rectangles, not segments")
    if not output.absolute().parent.is_dir():
        raise FileNotFoundError(f"the folder {output.parent} does not exist")
    targets = dict.fromkeys(map(str, paths), output)
    if suffix in PER_IMAGE:
        targets = targets_for(output, list(targets))
    if clash := {path.resolve() for path in paths} & {path.resolve() for path in targets.values()}:
        raise ValueError(f"{clash.pop()} is one of the images, so it cannot be the output")
    if not overwrite:
        refuse_to_overwrite(targets.values())
    store = _Store(output.with_name(output.name + ".partial"), recipe) if len(paths) > 1 else None
    sheets: dict[Path, Sheet] = {}
    done: set[Path] = set()

    def finish(path: Path, outcome: Sheet | str, fresh: bool = True) -> None:
        if isinstance(outcome, str):
            on_error(path, outcome)
        else:
            sheets[path] = replace(outcome, image=str(path))
            if store and fresh:
                store.put(path, outcome)
        done.add(path)
        progress(len(done))

    def report(share: float) -> None:
        progress(len(done) + share)

    needs_map, small = suffix in ON_MAPS, []
    for path in paths:
        if store and (sheet := store.get(path)) is not None:
            finish(path, sheet, fresh=False)
        elif store and _is_small(path, recipe):
            small.append(path)
        else:
            finish(path, _detect(path, recipe, needs_map, workers, report))
    if small:
        threads = workers or available_cores()
        run_each(
            _detect, small, lambda path: (path.absolute(), recipe, needs_map, 1), threads, finish
        )
    results, written = [sheets[path] for path in paths if path in sheets], []
    if suffix in PER_IMAGE:
        for sheet in results:
            images = {sheet.image: recipe.open(Path(sheet.image))} if suffix == ".png" else {}
            written += save_sheets(targets[sheet.image], [sheet], images, overwrite)
    elif results:
        written = save_sheets(output, results, {}, overwrite)
    if store:
        store.clear()
    return results, written


def _is_small(path: Path, recipe: Recipe) -> bool:
    """Whether a file is one task. If it cannot be opened, its task will say why."""
    try:
        stack = as_source(recipe.open(path), "auto", None, None)[1]
    except Exception:
        return True
    height, width = stack.shape[-2:]
    is_one_plane = all(size == 1 for size in stack.shape[:-2])
    return is_one_plane and height * width * stack.channels <= _SMALL_FILE


def _detect(
    path: Path,
    recipe: Recipe,
    needs_map: bool,
    workers: int | None,
    progress: Progress | None = None,
) -> Sheet | str:
    """A file's shapes, or why there are none."""
    try:
        source = recipe.open(path)
        if needs_map:
            georeference_of(source.frame.placement, source.frame.axes, "It")
        found = recipe.settings.detect(source, progress, workers=workers)
        results = found.segments if found.rectangles is None else found.rectangles
        return from_results(results, recipe.settings.as_dict())
    except Exception as error:  # whatever is wrong with one file, the others go on
        return str(error).removeprefix(f"Cannot read {path.absolute()}: ") or type(error).__name__


@dataclass(frozen=True)
class _Store:
    """Finished files' results, each under a name that changes with the file or the recipe."""

    folder: Path
    recipe: Recipe

    def _entry(self, path: Path) -> Path:
        parts = [path, *sorted(path.rglob("*"))] if path.is_dir() else [path]
        stamps = [(part.stat().st_size, part.stat().st_mtime_ns) for part in parts]
        key: list[Any] = [str(path.resolve()), stamps, repr(self.recipe)]
        return self.folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.linework"

    def get(self, path: Path) -> Sheet | None:
        from napari_linework.io.native import read_native

        try:
            return read_native(self._entry(path))[0]
        except (OSError, ValueError):
            return None

    def put(self, path: Path, sheet: Sheet) -> None:
        from napari_linework.io.native import write_native

        self.folder.mkdir(exist_ok=True)
        with replacing(self._entry(path)) as draft:
            write_native(draft, [sheet])

    def clear(self) -> None:
        """Remove our own files, and the folder if that empties it."""
        for entry in self.folder.glob("*.linework"):
            entry.unlink()
        for draft in self.folder.glob(".linework-*"):
            shutil.rmtree(draft)
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()

"""The `linework` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

from napari_linework.extras import require
from napari_linework.options import Options, RectangleOptions, SegmentOptions, option_fields

SOME_FAILED, BAD_REQUEST, INTERRUPTED = 1, 2, 130

_FORMATS = """The end of OUT picks the format: .csv, .json (opens in napari), .gpkg or .geojson (for
georeferenced images), .zip (ImageJ ROIs), .txt (YOLO oriented boxes) or .png (an overlay). The last
three take a file for each image, named OUT_image. Exit code: 0 if all went well, 1 if some images
failed, 2 if nothing could be done. Run an interrupted command again to resume it."""


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    try:
        return _demo(args) if args.command == "demo" else _detect(args)
    except (OSError, ValueError, TypeError, ImportError) as error:
        hint = " (--overwrite)" * isinstance(error, FileExistsError)
        print(f"linework: {error}{hint}", file=sys.stderr)
        return BAD_REQUEST
    except KeyboardInterrupt:
        print("linework: interrupted. The same command resumes.", file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="linework", description="Find line segments and rectangles in images."
    )
    parser.add_argument("--version", action="version", version=version("napari-linework"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, kind in (("segments", SegmentOptions), ("rectangles", RectangleOptions)):
        command = commands.add_parser(
            name,
            help=f"find {name} in files",
            description=f"Find {name} in image files.",
            epilog=_FORMATS,
        )
        add = command.add_argument
        add(
            "files",
            nargs="+",
            type=Path,
            metavar="FILES",
            help="images, or folders to search for them",
        )
        add("-o", "--output", required=True, type=Path, metavar="OUT", help="the file to write")
        add("--overwrite", action="store_true", help="replace OUT if it exists")
        add(
            "--settings",
            type=Path,
            metavar="FILE",
            help="options saved from the widget; those given here overrule them",
        )
        add(
            "--level",
            type=int,
            default=0,
            help="the level of a pyramid to search (default: 0, the finest)",
        )
        add(
            "--channel-axis",
            type=int,
            metavar="AXIS",
            help="an axis whose planes are the colours of one image",
        )
        add("--workers", type=_positive, metavar="N", help="threads to use (default: all cores)")
        add("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")
        add("-q", "--quiet", action="store_true", help="print errors only")
        _add_options(command.add_argument_group("detection"), kind)
    demo = commands.add_parser(
        "demo",
        help="run on a sample image",
        description="Show a sample's results in napari or, with no display, write them to files.",
    )
    demo.add_argument("--sample", choices=("aerial", "microscopy"), default="aerial")
    demo.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="write files here, and open no window"
    )
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _add_options(group: argparse._ArgumentGroup, kind: type[Options]) -> None:
    for option in fields(kind):
        rules, flag = option.metadata, "--" + option.name.replace("_", "-")
        if rules.get("flag"):
            group.add_argument(flag, action="store_const", const=True, help=rules["help"])
            continue
        default = "automatic" if option.default is None else option.default
        text = f"{rules['help']} (default: {default})"
        if choices := kind.choices(option):
            group.add_argument(flag, choices=choices, help=text)
        else:
            unit = {"px": "PIXELS", "°": "DEGREES"}.get(rules.get("unit", ""), "N")
            group.add_argument(
                flag, type=int if rules.get("whole") else float, metavar=unit, help=text
            )


def _detect(args: argparse.Namespace) -> int:
    # Imported here, so that --help is quick.
    from tqdm import tqdm

    from napari_linework.batch import Recipe, image_paths, run_batch
    from napari_linework.io.documents import load_settings
    from napari_linework.settings import Settings

    saved = load_settings(args.settings) if args.settings else Settings()
    options = dict(saved.for_rectangles if args.command == "rectangles" else saved.for_segments)
    options |= {
        name: value
        for name, value in vars(args).items()
        if name in option_fields() and value is not None
    }
    recipe = Recipe(
        Settings(args.command, options),
        args.level,
        "auto" if args.channel_axis is None else args.channel_axis,
    )
    paths, failed = image_paths(args.files), []
    if not paths:
        raise ValueError(f"there are no images in {', '.join(map(str, args.files))}")

    def on_error(path: Path, cause: str) -> None:
        failed.append(path)
        tqdm.write(f"linework: {path}: {cause}", file=sys.stderr)

    with ExitStack() as stack:
        if args.scheduler:
            stack.enter_context(require("distributed", "cluster").Client(args.scheduler))
        style = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} files [{elapsed}<{remaining}]"
        bar = stack.enter_context(
            tqdm(total=len(paths), bar_format=style, leave=False, disable=args.quiet or None)
        )
        sheets, written = run_batch(
            paths,
            args.output,
            recipe,
            workers=args.workers,
            overwrite=args.overwrite,
            progress=lambda files: bar.update(files - bar.n),
            on_error=on_error,
        )
    if written and not args.quiet:
        more = f" and {len(written) - 1} more" * (len(written) > 1)
        found = f"{sum(map(len, sheets))} {args.command}"
        print(f"{found} in {len(sheets)} of {len(paths)} images: {written[0]}{more}")
    return SOME_FAILED if failed else 0


def _demo(args: argparse.Namespace) -> int:
    from napari_linework import samples
    from napari_linework.io.export import save

    image, settings = samples.SAMPLES[args.sample]()
    has_display = sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))
    )
    if has_display and args.output is None:
        from napari_linework.plugin.demo import show

        show(args.sample)
        return 0
    folder = args.output or _unused(Path("linework-demo"))
    folder.mkdir(parents=True, exist_ok=True)
    found = [part for part in settings.detect(image) if part is not None]
    (overlay,), (table,) = (
        save(folder / name, *found, image=image) for name in ("overlay.png", "shapes.csv")
    )
    print(f"Found {' and '.join(repr(part).strip('<>') for part in found)}.")
    print(f"Overlay: {overlay.resolve()}\nTable:   {table.resolve()}")
    return 0


def _unused(folder: Path) -> Path:
    number, name = 1, folder.name
    while folder.exists():
        number += 1
        folder = folder.with_name(f"{name}-{number}")
    return folder

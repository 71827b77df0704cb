"""Zarr and OME-Zarr, through zarr."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_linework.extras import require
from napari_linework.io.axes import check_level, described, undescribed
from napari_linework.source import Source


def open_zarr(path: Path, level: int) -> Source:
    zarr = require("zarr", "files")
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        check_level(level, 1)
        return undescribed(path, root)
    attributes = dict(root.attrs)
    pyramids = attributes.get("ome", attributes).get("multiscales")
    if not pyramids:
        raise ValueError("it is a Zarr group without an OME-Zarr image")
    pyramid, datasets = pyramids[0], pyramids[0]["datasets"]
    check_level(level, len(datasets))
    axes = [
        axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")
    ]
    scale = np.ones(len(axes)) * _scale(datasets[0]) * _scale(pyramid)
    sizes = {
        axis["name"]: (size, axis.get("unit", "")) for axis, size in zip(axes, scale, strict=True)
    }
    labels = [axis["name"] for axis in axes]
    samples = len(labels) - 1 if labels[-1] == "c" else None
    source = described(path, root[datasets[0]["path"]], labels, sizes, samples)
    return source.at_level(root[datasets[level]["path"]]) if level else source


def _scale(node: dict[str, Any]) -> Any:
    steps = node.get("coordinateTransformations", [])
    return np.prod([step["scale"] for step in steps if "scale" in step], 0)

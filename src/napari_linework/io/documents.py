"""What Linework's two JSON formats share, and the smaller of them: the settings file."""

import json
import os
from pathlib import Path
from typing import Any

from napari_linework.io.atomic import replacing
from napari_linework.settings import Settings

_SETTINGS, _SETTINGS_VERSION, _SETTINGS_BYTES = "napari-linework-settings", 1, 1 << 20


def read_document(
    path: Path, kind: str, newest: int, most_bytes: int, *, unmarked: bool = False
) -> dict[str, Any]:
    """A JSON object of this kind, without its marks. `unmarked` admits one that lacks them."""
    if (size := path.stat().st_size) > most_bytes:
        raise ValueError(f"{path} has {size:,} bytes; the limit is {most_bytes:,}")
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut short or is not JSON: {error}") from None
    if not isinstance(document, dict) or document.pop("format", kind if unmarked else None) != kind:
        raise ValueError(f"{path} is not a {kind} file")
    version = document.pop("version", newest if unmarked else None)
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: its version is {version!r}")
    if version > newest:
        raise ValueError(
            f"{path} has format version {version}, so it needs a newer napari-linework"
        )
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise ValueError(f"{name!r} is given twice")
        values[name] = value
    return values


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Read a settings file. One that is written by hand needs only the options that it changes."""
    values = read_document(Path(path), _SETTINGS, _SETTINGS_VERSION, _SETTINGS_BYTES, unmarked=True)
    try:
        return Settings.from_dict(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def save_settings(path: str | os.PathLike[str], settings: Settings) -> None:
    """Write a settings file, for the widget and for ``linework --settings``."""
    document = {"format": _SETTINGS, "version": _SETTINGS_VERSION, **settings.as_dict()}
    with replacing(Path(path)) as draft:
        draft.write_text(json.dumps(document, indent=2) + "\n", encoding="ascii")

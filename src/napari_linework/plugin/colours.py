"""Colours for the values of a feature."""

from typing import Any

import numpy as np
import pandas as pd
from napari.utils.colormaps import ensure_colormap

from napari_linework.arrays import Floats

_UNKNOWN = (1.0, 1.0, 1.0, 1.0)


def colours_for(values: "pd.Series[Any]") -> Floats:
    """(N, 4) RGBA. Angles go round a colour wheel, so that 179 degrees is beside 0."""
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(float, na_value=np.nan)
    else:
        numbers = np.where(values.isna(), np.nan, pd.factorize(values.astype(str), sort=True)[0])
    known = np.isfinite(numbers)
    colours = np.tile(_UNKNOWN, (len(numbers), 1))
    if not known.any():
        return colours
    if values.name in ("angle", "theta"):
        colours[known] = ensure_colormap("hsv").map(numbers[known] / 180)
    else:
        low, high = np.percentile(numbers[known], [2, 98])
        if low == high:
            low, high = numbers[known].min(), numbers[known].max()
        shares = ((numbers[known] - low) / (high - low or 1)).clip(0, 1)
        colours[known] = ensure_colormap("turbo").map(0.15 + 0.75 * shares)  # its ends are too dark
    return colours

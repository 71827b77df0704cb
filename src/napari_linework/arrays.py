"""Names for the kinds of array that many modules pass."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]

Planes = NDArray[np.float32]
"""(channels, H, W) pixels, in units of the image's smallest step."""
Row = NDArray[np.float32]
"""Values along one row or one line."""
Points = NDArray[np.int32]
"""(H, W) edge points, packed as `primitives.edge_map` describes."""
Noise = NDArray[np.float32]
"""The standard deviation of the points' strength on noise, one value a cell."""

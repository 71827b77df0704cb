"""Cut segments to a mask."""

import numpy as np

from napari_linework.arrays import Flags
from napari_linework.execution.compiled import kernel
from napari_linework.primitives.lines import LINE, Lines, no_lines, point_at, set_span


def clip_to_mask(segments: Lines, mask: Flags | None, max_gap: float) -> Lines:
    """The stretches of segments that have the mask on both sides.

    An edge along the mask's own border has it on one side only.
    """
    if mask is None:
        return segments
    parts = np.empty(_clip(segments, mask, max_gap, no_lines()), LINE)
    _clip(segments, mask, max_gap, parts)
    return parts


@kernel
def _clip(segments: Lines, mask: Flags, max_gap: float, parts: Lines) -> int:
    """Count the stretches, and fill `parts` with as many as it holds."""
    count = 0
    for line in segments:
        steps = int(2 * line.half) + 1
        margin, first, last = max(line.scale / 2, 1.0) if line.polarity else 1.0, -1, -1
        for step in range(steps + 2):
            position = line.half * (2 * step / steps - 1)
            inside = step <= steps
            for aside in (-margin, 0.0, margin):
                row, col = point_at(line, position, aside)
                inside &= mask[
                    min(max(round(row), 0), mask.shape[0] - 1),
                    min(max(round(col), 0), mask.shape[1] - 1),
                ]
            if inside:
                first, last = (step if first < 0 else first), step
            elif first >= 0 and (step > steps or step - last > max_gap):
                if last - first >= 2:
                    if count < len(parts):
                        parts[count] = line
                        parts[count].votes *= (last - first) / steps
                        pace = 2 * line.half / steps
                        set_span(parts[count], first * pace - line.half, last * pace - line.half)
                    count += 1
                first = -1
    return count

"""Count false alarms in noise at each sensitivity, to check `segments/significance.py`."""

import numpy as np
import scenes
from scipy import ndimage

import napari_linework as lw

FRAMES = 20
KINDS = ("white", "smoothed 1 px", "shot, on a slope", "colour", "smoothed 2 px")
SENSITIVITIES = (0, 1, 2, 3)


def frames(seed):
    noises = scenes.noise(seed)
    return [*noises, ndimage.gaussian_filter(noises[1], 3**0.5)]


if __name__ == "__main__":
    noise = [frames(1000 + seed) for seed in range(FRAMES)]
    print("| Segments in a frame | Sensitivity |", " | ".join(KINDS), "|\n|---|" + "--:|" * 6)
    for feature in ("edge", "bright"):
        for sensitivity in SENSITIVITIES:
            options = {"feature": feature, "sensitivity": sensitivity}
            counts = [[len(lw.detect_segments(one, **options)) for one in some] for some in noise]
            cells = " | ".join(f"{mean:.2f}" for mean in np.mean(counts, 0))
            print(f"| {feature} | {sensitivity} | {cells} |")

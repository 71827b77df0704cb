"""Fit the weights of the rectangle score (`rectangles/score.py`) by a seeded random search.

The aim is the scoreboard's own figures, on the real sets and on drawn scenes whose seeds start at
100. With --half, the fit sees every second real image, and the figures are for the others.
"""

import argparse
from pathlib import Path

import metrics
import numpy as np
import scenes
from scoreboard import labelled

from napari_linework.execution.threads import Team
from napari_linework.options import RectangleOptions, SegmentOptions
from napari_linework.pipeline.candidates import distinct, find_candidates
from napari_linework.pipeline.job import Job
from napari_linework.pipeline.search import select
from napari_linework.planes import as_stack
from napari_linework.rectangles.score import BIAS, WEIGHTS, Cues, weighed

OPTIONS = RectangleOptions()
REAL = {"roofs": "oam-buildings", "particles": "emps-particles", "courts": "nwpu-courts"}


def prepare(image, truth, outlines, threshold):
    """An image's candidates, the truth that each would hit or -1, and which are not counted."""
    plane = as_stack(image).read((), slice(None), slice(None))
    candidates = distinct(find_candidates(Job(plane, SegmentOptions(), 0, Team(2)), OPTIONS)[0])
    candidates = candidates.take(np.flatnonzero(weighed(candidates.cues) > -4))
    overlap = np.c_[np.full(len(candidates.boxes), threshold), metrics.iou(candidates.boxes, truth)]
    rectangular = metrics.iou(outlines, truth).max(1, initial=0) >= 0.85
    others = [outline for outline, yes in zip(outlines, rectangular, strict=True) if not yes]
    excused = metrics.iou(candidates.boxes, others).max(1, initial=0) >= 0.5
    return candidates, overlap.argmax(1) - 1, excused, len(truth)


def figures(sets, values):
    """Precision, recall and F1 of each set. A box near the threshold counts in part."""
    result = {}
    for name, images in sets.items():
        counts = np.zeros(3)
        for candidates, hit, excused, truths in images:
            kept, score = select(candidates, OPTIONS, Cues(*values[:-1]), values[-1])
            order = np.argsort(-score)[: 50 if name == "courts" else None]
            kept, weight = kept[order], np.minimum(score[order] / 0.5, 1)
            found = hit[kept] >= 0
            counts += weight[found].sum(), weight[found | ~excused[kept]].sum(), truths
        result[name] = metrics.precision_recall_f1(counts)
    return result


def merit(result):
    """Gains count little once a figure is safely past its target."""
    terms = [
        (result["roofs"][2], 0.6, 1),
        (result["particles"][2], 0.84, 1),
        (result["courts"][1], 0.77, 0.6),
        (result["hard"][0], 0.985, 2),
        (result["hard"][1], 0.98, 3),
        (result["clean"][2], 1, 3),
    ]
    return sum(weight * (min(x, safe) + 0.15 * max(x - safe, 0)) for x, safe, weight in terms)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--half", action="store_true")
    args = parser.parse_args()
    sets = {
        name: [prepare(*item, 0.6) for item in labelled(args.data / folder, 4)]
        for name, folder in REAL.items()
    }
    for hard, name in enumerate(("clean", "hard")):
        sets[name] = [prepare(*scenes.rectangles(n, hard), [], 0.8) for n in range(100, 140)]
    seen = {name: images[:: 2 if args.half else 1] for name, images in sets.items()}
    unseen = {name: images[1::2] for name, images in sets.items()} if args.half else sets
    table = np.concatenate([image[0].cues for images in seen.values() for image in images])
    rng, values = np.random.default_rng(0), np.r_[WEIGHTS, BIAS]
    best = merit(figures(seen, values))
    for _ in range(args.steps):
        step = (
            rng.normal(size=len(values)) * (rng.random(len(values)) < 0.3) * rng.choice([0.1, 0.3])
        )
        change = step[:-1] / table.std(0)
        trial = values + np.r_[change, step[-1] - change @ table.mean(0)]
        if (value := merit(figures(seen, trial))) > best:
            best, values = value, trial
    print(Cues(*values[:-1].round(1).tolist()), f"BIAS = {values[-1]:.1f}")
    for name, (precision, recall, f1) in figures(unseen, values).items():
        print(f"{name:10} precision {precision:.3f} recall {recall:.3f} F1 {f1:.3f}")


if __name__ == "__main__":
    main()

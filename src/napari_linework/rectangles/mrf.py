"""Label segments as sides of rectangles (Liu 2007, section 5.2).

As printed, each of the four energy terms is least when nothing is labelled. Here they keep their
roles, but closeness is a reward. With a the affinity of a corner and f a label from 0 to 1:

    E = sum f_i (0.2 + 0.2 min(AVGLEN / LEN_i, 2))     E2, equation 6: short segments cost more
      - 0.25 sum over corners of a_ij f_i f_j          E1, equation 5
      - sum over U shapes of a_ik a_jk f_i f_j f_k     E4, equation 8
      - T sum of entropy(f_i)                          E3, equation 7: cooled, it binarises
"""

import numpy as np

from napari_linework.arrays import Floats, Indices
from napari_linework.execution.compiled import F32, helper, kernel
from napari_linework.primitives.lines import Lines
from napari_linework.rectangles.neighbours import PARTNERS

_STEPS = 12
_HOT, _COLD = 0.2, 0.02
_FAINT = 0.02


@kernel
def label_sides(segments: Lines, partners: Indices, affinity: Floats, cups: Indices) -> None:
    """Set each segment's label by half-damped mean-field steps, from all labelled."""
    count = len(segments)
    mean_half = 0.0
    for line in segments:
        mean_half += line.half / count
    # One row a term: three segments and a weight. A corner's third is a label that is always 1.
    terms = np.empty((count * 2 * PARTNERS + len(cups), 3), np.uint32)
    weights, size = np.empty(len(terms), F32), 0
    for index in range(count):
        for slot in range(2 * PARTNERS):
            end, rank = divmod(slot, PARTNERS)
            partner = partners[index, end, rank]
            terms[size, 0], terms[size, 1], terms[size, 2] = index, partner, count
            weights[size] = 0.25 / 2 * affinity[index, end, rank]  # both segments list the corner
            size += affinity[index, end, rank] > _FAINT
    for base, first, second in cups:
        terms[size, 0], terms[size, 1] = partners[base, 0, first], partners[base, 1, second]
        terms[size, 2], weights[size] = base, affinity[base, 0, first] * affinity[base, 1, second]
        size += weights[size] > _FAINT
    labels, slopes, costs = np.ones(count + 1, F32), np.empty(count + 1, F32), np.empty(count, F32)
    for index, line in enumerate(segments):
        costs[index] = 0.2 + 0.2 * min(mean_half / line.half, 2.0)
    for step in range(_STEPS):
        for index in range(count):
            slopes[index] = costs[index]
        for term in range(size):
            i, j, k, weight = terms[term, 0], terms[term, 1], terms[term, 2], weights[term]
            slopes[i] -= weight * labels[j] * labels[k]
            slopes[j] -= weight * labels[i] * labels[k]
            slopes[k] -= weight * labels[i] * labels[j]
        coldness = F32(1 / (_HOT * (_COLD / _HOT) ** (step / (_STEPS - 1))))
        for index in range(count):
            labels[index] = F32(0.5) * (labels[index] + _belief(slopes[index] * coldness))
    for index, line in enumerate(segments):
        line.label = labels[index]


@helper
def _belief(excess: float) -> float:
    """1 / (1 + exp(excess)), in a form that vectorises. It never gets so small as to be slow."""
    growth = F32(1) + min(max(excess, F32(-12)), F32(12)) / F32(64)
    for _ in range(6):
        growth *= growth
    return F32(1) / (F32(1) + growth)

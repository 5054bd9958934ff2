"""Turn a frozen model's margins into verdicts with a bounded share of errors.

Thresholds are tried in a fixed order, strictest first, and the search ends at the first that fails. That is
fixed-sequence testing, so the confidence holds for the one kept, with no correction for the number tried.
"""

import bisect
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import betaincinv

from gridsieve.errors import InputError
from gridsieve.grid.case import Flags, Floats

_FIRST_SHARE, _FINE_SHARE, _FINE_STEPS = 0.25, 0.5, 2000
_LEAST_SHARE = 1e-9


@dataclass(frozen=True)
class Risks:
    secure: float = 0.001
    """The share of `secure` verdicts that may be wrong."""
    insecure: float = 0.01
    confidence: float = 0.95

    def __post_init__(self) -> None:
        for name, value in (("risk", self.secure), ("risk", self.insecure), ("confidence", self.confidence)):
            if not _LEAST_SHARE <= value < 1:
                raise InputError(f"The {name} is a share between {_LEAST_SHARE:g} and 1, not {value:g}.")


@dataclass(frozen=True)
class Calibration:
    threshold: float
    """The verdict is given to scores above this. Infinite where no threshold can be vouched for."""
    called: int
    wrong: int
    bound: float


def upper_bound(wrong: int, called: int, confidence: float) -> float:
    """The one-sided Clopper-Pearson bound on a share of errors."""
    return float(betaincinv(wrong + 1, called - wrong, confidence)) if wrong < called else 1.0


def fewest_points(risk: float, confidence: float) -> int:
    """How many verdicts it takes to show the risk when none is wrong."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-risk))


def calibrate(score: Floats, wrong: Flags, risk: float, confidence: float) -> Calibration:
    """The lowest threshold, not under 0, that fresh and independent points support."""
    order = np.argsort(-score, kind="stable")[: np.count_nonzero(score > 0)]
    errors, below = np.cumsum(wrong[order]), np.append(score[order][1:], 0.0)
    kept = Calibration(math.inf, 0, 0, 1.0)
    for count in _counts_to_try(len(order), risk, confidence):
        # A threshold cannot part equal scores.
        last = count - 1 + int(np.argmax(below[count - 1 :] < score[order[count - 1]]))
        bound = upper_bound(int(errors[last]), last + 1, confidence)
        if bound > risk:
            break
        kept = Calibration(float(below[last]), last + 1, int(errors[last]), bound)
    return kept


def _counts_to_try(points: int, risk: float, confidence: float) -> list[int]:
    """How many of the top scores each test takes. This must not depend on the labels.

    They are the fewest that would allow no error, then one, and so on. The smallest are skipped, lest one
    stray error end the search, and toward the end there are counts in between.
    """
    counts, steps = range(points + 1), [0]
    while steps[-1] < points:
        within = partial(_is_within, len(steps) - 1, risk, confidence)
        steps.append(min(bisect.bisect_left(counts, True, lo=steps[-1] + 1, key=within), points))
    steps = [count for count in steps[1:] if count >= _FIRST_SHARE * points]
    if not steps:
        return []
    # Before any error is allowed, a count in between would only add a chance to fail.
    first_fine = max(steps[min(1, len(steps) - 1)], round(_FINE_SHARE * points))
    return sorted({*steps, *range(first_fine, points, points // _FINE_STEPS + 1)})


def _is_within(errors: int, risk: float, confidence: float, count: int) -> bool:
    return upper_bound(errors, count, confidence) <= risk

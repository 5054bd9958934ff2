"""Set the thresholds of a frozen model on fresh points."""

import logging
import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from gridsieve.dynamics.status import STABLE, UNSTABLE
from gridsieve.grid.case import Floats
from gridsieve.security.guarantee import Risks, calibrate, fewest_points
from gridsieve.security.labelling import Labelled, Labeller, Solved
from gridsieve.security.verdicts import INSECURE, SECURE, Judge

_MOST_DRAWS = 12  # for each point that is wanted on one side
_ENOUGH_INSECURE = 4  # times what their guarantee needs when none is wrong
_log = logging.getLogger(__name__)


def calibration_table(
    labeller: Labeller, judge: Judge, reference: Floats, count: int, risks: Risks, rng: np.random.Generator
) -> pd.DataFrame:
    """About `count` simulated points on each side of the boundary, with their `odds`.

    A power flow costs far less than a simulation, so the commoner side is thinned at random. Each side stays
    a sample of independent points, and how many are drawn follows from the `reference` points alone.
    """
    features = labeller.space.positions(judge.features)
    odds = judge.odds(reference[features].astype(np.float64))
    shares = np.maximum([np.mean(odds > 0), np.mean(odds < 0)], 1e-9)
    needed = np.array([count, min(count, _ENOUGH_INSECURE * fewest_points(risks.insecure, risks.confidence))])
    draws = math.ceil(min((needed / shares).max(), _MOST_DRAWS * count))
    chance = count / (draws * shares)

    def label_part(solved: Solved, stream: np.random.Generator) -> Labelled:
        odds = judge.odds(solved.values[features])
        lucky = stream.random(len(solved)) < np.where(odds > 0, *chance)
        solved = solved.take(lucky & solved.feasible & ~np.isnan(odds))
        labelled = labeller.simulate(solved, judge.model.each(solved.values[features].T)[1])
        return replace(labelled, values=labelled.values[features])

    longer = min(math.ceil(draws / count), 4)
    fresh = Labelled.joined(
        labeller.on_fresh_points(draws, rng, label_part, "Simulating calibration points", longer)
    )
    return fresh.to_frame(judge.features).assign(odds=judge.odds(fresh.values), culprit=fresh.culprit)


def calibrated(judge: Judge, fresh: pd.DataFrame, risks: Risks, remedy: str) -> tuple[Judge, dict[str, Any]]:
    """`judge` with its thresholds, and their counts. A failed simulation makes either verdict wrong."""
    odds, status = fresh["odds"].to_numpy(), fresh["status"].to_numpy()
    secure = calibrate(odds, status != STABLE, risks.secure, risks.confidence)
    insecure = calibrate(-odds, status != UNSTABLE, risks.insecure, risks.confidence)
    for verdict, found, risk in ((SECURE, secure, risks.secure), (INSECURE, insecure, risks.insecure)):
        if not found.called:
            _log.warning(
                "No point will be called %s: that takes %s calibration points on that side without an error, "
                "and there were %s in all. %s",
                verdict,
                f"{fewest_points(risk, risks.confidence):,}",
                f"{np.sum(odds > 0 if verdict == SECURE else odds < 0):,}",
                remedy,
            )
    judge = replace(judge, secure_above=secure.threshold, insecure_below=-insecure.threshold)
    return judge, {SECURE: asdict(secure), INSECURE: asdict(insecure)}

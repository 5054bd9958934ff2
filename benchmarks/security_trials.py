"""The trials behind the figures in the docs: `python -m benchmarks.security_trials NAME [ARGUMENT...]`.

Each prints what it measured. Times are CPU seconds on one thread. `STUDY` is a folder that `learn` wrote.
"""

import json
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.simulation import case_files
from gridsieve import load_case, security
from gridsieve.grid.operating_points import unit_limits
from gridsieve.security.scores import held_out_scores

FAULT = "fault line 14-15 near 15 for cct"
FRESH_SEED = 987_654


def learn(study: str, case: str = "ieee39", contingency: str = FAULT, options: str = "{}") -> dict:
    """Learn a study. A `case` that is not built in is a folder of the reference data. `options` are JSON."""
    start = time.process_time()
    region = security.learn(load_case(*case_files(case)), contingency, workers=1, **json.loads(options))
    region.save(study, overwrite=True)
    seconds, summary = time.process_time() - start, region.summary
    behaviours = pd.Series([row["behaviour"] for row in summary["ranking"]]).value_counts().to_dict()
    found = {"seconds": seconds, "measurements": len(region.features), "contingencies": behaviours}
    return found | {"splitting": len(summary["splitting"])} | _shares(summary["held_out"])


def accuracy(study: str, count: str = "20000") -> dict:
    """On fresh points, for a study of one contingency with the default sampling."""
    region, fresh = _with_fresh_points(study, int(count))
    verdicts = region.assess(fresh, workers=1)
    return _shares(held_out_scores(verdicts.assign(status=fresh["status"])))


def margins(study: str, count: str = "200") -> dict:
    """Against the first unstable clearing time, scanned upward in steps of 2 ms."""
    region, fresh = _with_fresh_points(study, int(count))
    case, (text,) = region.simulator(1).system.case, region.contingencies
    fault, held = text.rsplit(" ", 1)
    first_unstable = pd.Series(np.nan, fresh.index)
    for extra in range(-240, 300, 2):
        if not (standing := fresh.index[first_unstable.isna()]).size:
            break
        longer = f"{fault} {float(held.removesuffix('ms')) + extra:g}ms"
        status = security.sample(case, longer, points=fresh.loc[standing], workers=1)["status"]
        first_unstable[standing[status != "stable"]] = extra - 1
    error = (1000 * region.assess(fresh)["margin"] - first_unstable).abs()
    return {"error_ms": error.quantile([0.5, 0.9]).to_dict(), "spread_of_margins_ms": first_unstable.std()}


def twins(count: str = "8000", each: str = "16") -> dict:
    """The accuracy that no model of ieee39's 238 measurements can pass.

    Each point has twins with the same measurements: the unit and the load at bus 39 are drawn again, with
    their difference held. A model gives all twins one answer, so at best that of their majority.
    """
    points = security.sample("ieee39", FAULT, int(count), seed=FRESH_SEED, workers=1)
    # Points that are neighbours in their injection at bus 39 have loads from the same conditional law.
    points, stable, apart = points.sort_values("P_39", ignore_index=True), [], 0.0
    for shift in range(int(each)):
        other = points.iloc[np.arange(len(points)) ^ shift].reset_index(drop=True)
        twin = points.assign(
            Pload_39_1=other["Pload_39_1"],
            Qload_39_1=other["Qload_39_1"],
            Pgen_39_1=points["P_39"] + other["Pload_39_1"],
        )
        twin = security.sample("ieee39", FAULT, points=twin, workers=1)
        apart = max(apart, (twin.filter(regex="^[PQ]_") - points.filter(regex="^[PQ]_")).abs().max(axis=None))
        stable.append(twin["status"] == "stable")
    best = np.maximum(np.mean(stable, axis=0), 1 - np.mean(stable, axis=0))
    return {
        "largest_difference_mw": apart,
        "best_accuracy": best.mean(),
        "standard_error": best.std() / np.sqrt(len(best)),
    }


def risk(case: str = "ieee39", contingency: str = FAULT, options: str = "{}", seeds: str = "20") -> dict:
    """Studies of several seeds, judged on one pool of 200,000 fresh points."""
    grid, settings = load_case(*case_files(case)), json.loads(options)
    regions = [
        security.learn(grid, contingency, seed=1000 + seed, workers=1, **settings)
        for seed in range(int(seeds))
    ]
    labeller = regions[0].simulator(1)

    def count_part(solved, _):
        points = labeller.simulate(solved.take(solved.feasible))
        table, stable = (
            pd.DataFrame(points.values.T, columns=labeller.space.columns),
            points.status == "stable",
        )
        counts = []
        for verdicts in (region.assess(table, workers=1) for region in regions):
            secure, judged = verdicts["verdict"] == "secure", verdicts["margin"].notna()
            right = judged & ((verdicts["margin"] > 0) == stable)
            undecided = ~secure & (verdicts["verdict"] != "insecure")
            counts.append([len(table), *map(np.sum, (judged, right, undecided, secure, secure & ~stable))])
        return counts

    parts = labeller.on_fresh_points(200_000, np.random.default_rng(FRESH_SEED), count_part, longer=8)
    points, judged, right, undecided, secure, wrong = np.sum(parts, axis=0).T
    return {
        "points": points[0],
        "measurements": [len(region.features) for region in regions],
        "accuracy": (right / judged).round(4).tolist(),
        "undecided": (undecided / points).round(4).tolist(),
        "secure": secure.tolist(),
        "wrong": wrong.tolist(),
        "over_the_risk": (wrong > 0.001 * secure).sum(),
    }


def advice(study: str, count: str = "1000", searched: str = "480") -> dict:
    """Plans for unstable points, simulated again, and the first few against a search with the simulator."""
    region, fresh = _with_fresh_points(study, int(count))
    labeller, unstable = region.simulator(1), fresh[fresh["status"] == "unstable"]
    start = time.process_time()
    plans = region.advise(unstable, workers=1)
    seconds, found = time.process_time() - start, plans[plans["moved_mw"].notna()]
    again = security.sample(labeller.system.case, region.contingencies[0], points=found, workers=1)
    result = {
        "points": len(unstable),
        "ms_each": 1000 * seconds / len(unstable),
        "planned": len(found) / len(unstable),
        "stable_again": (again["status"] == "stable").mean(),
        "called_secure": (found["verdict"] == "secure").mean(),
    }
    few, units = found[: int(searched)], list(found.filter(like="Pgen").columns)
    sampled = (
        fresh[units].agg(end).to_numpy()[:, None] / labeller.system.case.base_mva for end in ("min", "max")
    )
    result["median_mw"] = few["moved_mw"].median()
    for name, limits in (
        ("sampled_range", tuple(sampled)),
        ("unit_limits", unit_limits(labeller.system.case)),
    ):
        result[f"search_within_{name}_mw"] = np.median(
            _direct_search(labeller, fresh.loc[few.index], few, limits)
        )
    return result


def _direct_search(labeller, before, after, limits, steps=500):
    """Start from each plan, and keep any random smaller move that simulates as stable, however narrowly."""
    rng, case = np.random.default_rng(0), labeller.system.case
    points, plans = (labeller.space.read_set_points(table, "points") for table in (before, after))
    best, everyone = plans.generation - points.generation, np.arange(len(points))
    low, high = np.minimum(limits[0], plans.generation), np.maximum(limits[1], plans.generation)
    low, high = np.minimum(low - points.generation, 0), np.maximum(high - points.generation, 0)
    size = np.abs(best).sum(axis=0) / 2
    for _ in range(steps):
        # Hand a part of one unit's move to another, then shrink the whole.
        trial = best * (1 - 0.04 * rng.random(len(points)))
        giver = (np.abs(best) * rng.random(best.shape) ** 3).argmax(axis=0)
        taker = rng.integers(len(best), size=len(points))
        amount = trial[giver, everyone] * np.minimum(1.3 * rng.random(len(points)), 1)
        amount = np.clip(amount, (low - trial)[taker, everyone], (high - trial)[taker, everyone])
        trial[giver, everyone] -= amount
        trial[taker, everyone] += amount
        solved = labeller.solve(replace(points, generation=points.generation + trial))
        moved = np.abs(solved.solution.generation.real - points.generation).sum(axis=0) / 2
        better = (labeller.simulate(solved).status == "stable") & (moved < size)
        best[:, better], size[better] = trial[:, better], moved[better]
    return size * case.base_mva


def _with_fresh_points(study, count):
    region = security.SecurityRegion.load(study)
    case = region.simulator(1).system.case
    return region, security.sample(case, region.contingencies[0], count, seed=FRESH_SEED, workers=1)


def _shares(scores):
    called = {verdict: sum(counts.values()) for verdict, counts in scores["verdicts"].items()}
    return {
        "points": scores["points"],
        "accuracy": scores["accuracy"],
        "wrong_secure": [scores["unstable_called_secure"], called["secure"]],
        "wrong_insecure": [scores["verdicts"]["insecure"]["stable"], called["insecure"]],
        "uncertain": called["uncertain"] / scores["points"],
        "out_of_range": called["out of range"] / scores["points"],
    }


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (learn, accuracy, margins, twins, risk, advice)}
    print(json.dumps(trials[sys.argv[1]](*sys.argv[2:]), default=float))

"""The figures of docs/diagnosis.md: `python -m benchmarks.diagnosis_trials [SEED]`.

Each comes from `sample` and `identify` on unseen operating points, and is scored by scikit-learn.
"""

import sys
import time
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from gridsieve import PMU, load_case, simulate
from gridsieve.diagnosis import Catalogue, Diagnoser, learn, sample
from gridsieve.grid.powerflow import base_solution, branch_flows
from gridsieve.measurements.pmu import channel_names

CASE = "ieee118"


def answers(diagnoser: Diagnoser, table: pd.DataFrame) -> pd.DataFrame:
    """Several reports for one scenario make an answer that is always wrong."""
    truth = table.groupby("scenario")["event"].first()
    said = diagnoser.identify(table).groupby("scenario")["event"].agg(" and ".join)
    return pd.DataFrame({"truth": truth, "said": said.reindex(truth.index, fill_value="normal")})


def macro_f(diagnoser: Diagnoser, table: pd.DataFrame) -> float:
    truth, said = answers(diagnoser, table).to_numpy().T
    return float(f1_score(truth, said, labels=np.unique(truth), average="macro", zero_division=0))


def measured(diagnoser: Diagnoser, per_class: int, seed: int, **settings: object) -> pd.DataFrame:
    table = sample(CASE, per_class, seed=seed, **settings)
    return table[["scenario", "event", "time", *channel_names(diagnoser.pmus)]]


def worst_two_down(diagnoser: Diagnoser, table: pd.DataFrame) -> tuple[float, float]:
    """The mean over all pairs on a few scenarios, and the worst of the ten lowest on all of them."""

    def without(pair: tuple[int, int], scenarios: pd.DataFrame) -> float:
        return macro_f(diagnoser, scenarios.assign(**{f"V_{bus}": np.nan for bus in pair}))

    few = table[table["scenario"] <= 2 * len(diagnoser.events)]
    screened = pd.Series({pair: without(pair, few) for pair in combinations(diagnoser.pmus, 2)})
    return screened.mean(), min(without(pair, table) for pair in screened.nsmallest(10).index)


def line_trips(diagnoser: Diagnoser, seed: int) -> tuple[float, float]:
    """The share that is named as a trained event, and the share above 100 MW that is unknown."""
    case, catalogue = load_case(CASE), Catalogue(("line-trip",))
    flow = np.abs(branch_flows(case, base_solution(case).voltage).real).max(axis=(1, 2)) * case.base_mva
    ends = zip(case.branches.from_bus.tolist(), case.branches.to_bus.tolist(), strict=True)
    by_ends = dict(zip(ends, flow, strict=True))
    megawatts = {each.name: by_ends[each.buses] for each in catalogue.classes(case)[1:]}
    found = answers(diagnoser, measured(diagnoser, 6, seed, catalogue=catalogue)).query("truth != 'normal'")
    heavy = found["truth"].map(megawatts) > 100
    return found["said"].str.contains("trip|fault").mean(), found["said"][heavy].str.contains(
        "unknown"
    ).mean()


def second_events(diagnoser: Diagnoser, gap: float, seed: int) -> dict[str, int]:
    """What is said of a trained event that comes `gap` seconds after another, in 100 random pairs."""
    rng, names, outcomes = np.random.default_rng(seed), list(diagnoser.events)[1:], Counter[str]()
    while outcomes.total() < 100:
        first, second = rng.choice(names, 2)
        if diagnoser.events[first] == diagnoser.events[second]:
            continue
        events = (
            f"{name}{' for 5cy' * name.startswith('fault')} at {time}s"
            for name, time in ((first, 1.5), (second, 1.5 + gap))
        )
        trajectory = simulate(diagnoser.case, ";".join(events), until=2.5 + gap)
        found = diagnoser.identify(PMU().record(trajectory, seed=seed + outcomes.total()))
        said = [*found["event"][(found["time"] - 1.5 - gap).abs() < 0.3], "missed"][0]
        outcomes["right" if said == second else said if said in ("unknown", "missed") else "wrong"] += 1
    return dict(outcomes)


def quiet_hour(diagnoser: Diagnoser, seed: int, rate: int = 60) -> tuple[int, float]:
    """Events in an hour of noise with a wandering frequency, and the CPU seconds that it takes."""
    seconds, pmu = np.arange(3600 * rate) / rate, PMU(rate)
    true = np.exp(12j * np.sin(seconds / 40))[:, None] * np.ones(len(diagnoser.pmus))
    channels = pmu.channels(pmu.corrupt(true.astype(np.complex64), np.random.default_rng(seed)), 60)
    table = pd.DataFrame(channels, columns=channel_names(diagnoser.pmus)).assign(time=seconds)
    start = time.process_time()
    return len(diagnoser.identify(table)), time.process_time() - start


def timed_learn(seed: int, **settings: object) -> Diagnoser:
    start, cpu = time.perf_counter(), time.process_time()
    diagnoser = learn(CASE, seed=seed, **settings)
    print(f"{diagnoser}: {time.perf_counter() - start:.0f} s, {time.process_time() - cpu:.0f} s of CPU")
    print(
        pd.DataFrame(diagnoser.summary["validation"])
        .pivot_table("macro_f", "selector", "classifier")
        .round(3)
    )
    return diagnoser


def main(seed: int) -> None:
    twenty = timed_learn(seed)
    table = measured(twenty, 30, seed + 1)
    print(f"20 PMUs at 45 dB: {macro_f(twenty, table):.4f}")
    for window in (0, 6):
        print(
            f"  {window}-cycle window: {macro_f(twenty, measured(twenty, 30, seed + 1, window=window)):.4f}"
        )
    for rate in (50, 30, 25):
        print(f"  {rate} frames a second: {macro_f(twenty, measured(twenty, 30, seed + 1, rate=rate)):.4f}")
    for gap in (1.5, 4):
        print(f"  {gap} s after another event: {second_events(twenty, gap, seed)}")
    rng, magnitudes = np.random.default_rng(seed), [f"V_{bus}" for bus in twenty.pmus]
    print(f"  5% of whole frames lost: {macro_f(twenty, table[rng.random(len(table)) > 0.05]):.4f}")
    holes = table[magnitudes].mask(rng.random((len(table), len(magnitudes))) < 0.05)
    print(f"  5% of each PMU's frames lost: {macro_f(twenty, table.assign(**holes)):.4f}")
    print("  two PMUs down: mean {:.4f}, worst {:.4f}".format(*worst_two_down(twenty, table)))
    print(
        "  line trips: {:.1%} named, {:.1%} of those above 100 MW unknown".format(
            *line_trips(twenty, seed + 2)
        )
    )
    for rate in (60, 30):
        print(
            "  a quiet hour at {}: {} events, {:.1f} s of CPU".format(rate, *quiet_hour(twenty, seed, rate))
        )

    everywhere = timed_learn(seed, pmus="all", snr=30)
    print(f"All buses at 30 dB: {macro_f(everywhere, measured(everywhere, 30, seed + 1, snr=30)):.4f}")
    print("  a quiet hour: {} events, {:.1f} s of CPU".format(*quiet_hour(everywhere, seed)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)

"""Tables of what PMUs at every bus see of each class of event."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from gridsieve.diagnosis.catalogue import Catalogue, EventClass
from gridsieve.diagnosis.responses import AFTER, Responses, feasible_points, simulate_responses, true_voltages
from gridsieve.dynamics.opening import open_system
from gridsieve.dynamics.settings import Settings, SimulationOptions
from gridsieve.dynamics.system import System
from gridsieve.errors import InputError
from gridsieve.grid.case import Case, Floats, Indices
from gridsieve.grid.operating_points import Sampling
from gridsieve.grid.powerflow import base_solution
from gridsieve.jobs import share_tasks
from gridsieve.jobs.seeds import random_stream
from gridsieve.measurements.pmu import FASTEST_RATE, PMU, channel_names, with_channel_noise
from gridsieve.storage.tables import check_table_path, check_table_size, write_batches

PAPER_SAMPLES = 500
MOST_VALUES = 500_000_000
_LEAD_IN = 1.0
_PROGRESS = "Simulating events"
_SAMPLES, _NOISE = 10, 11  # streams that `learn` does not use, so that a sample is never its training data


class _Part(NamedTuple):
    label: Indices
    onset: Floats
    channels: Floats
    """[scenario, frame, channel]"""


def sample(
    case: Case | str | Path,
    n: int | None = None,
    *,
    dyr: str | Path | None = None,
    snr: float | None = 45.0,
    rate: float = 60.0,
    window: float = 2.0,
    ohms: float | None = None,
    catalogue: Catalogue | None = None,
    sampling: Sampling | None = None,
    output: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    **options: Unpack[SimulationOptions],
) -> pd.DataFrame:
    """Simulate each class of event from `n` operating points, as PMUs at every bus see it.

    A row is a frame: `scenario`, `event`, `onset`, `time`, and each bus's voltage, angle and frequency. Up to
    120 frames a second, a scenario runs from about a second before its onset to half a second after, and `n`
    is 3 by default. A higher `rate` gives the fault paper's data: 500 ideal samples of an event that lasts
    just as long, with noise by channel, from the case's own operating point unless `n` is given.

    Faults are through `ohms`. By default that is drawn for each, or 1 in the paper's data. With `output` the
    frames go to that file as they are made, and the result holds each scenario's `event` and `onset` only.
    """
    if output is not None:
        check_table_path(output)
    pmu, sampling = PMU(rate, snr, window), sampling or Sampling()
    if ohms is not None and not 0 < ohms < math.inf:
        raise InputError(f"The fault resistance must be above 0 ohms, not {ohms:g}.")
    system = open_system(case, dyr, Settings(**options))
    case, classes = system.case, (catalogue or Catalogue()).classes(system.case)
    as_paper, buses = rate > FASTEST_RATE, np.arange(len(case.buses.number))
    frames = PAPER_SAMPLES if as_paper else math.ceil((_LEAD_IN + AFTER) * rate)
    count = (1 if as_paper else 3) if n is None else n
    most = MOST_VALUES // (len(classes) * frames * 3 * len(buses))
    if not 1 <= count <= most:
        raise InputError(f"n must be from 1 to {most:,} for these events and this rate, not {count:,}.")
    if output is not None:
        check_table_size(output, count * len(classes) * frames, 3 * len(buses) + 4)

    noise = random_stream(seed, _NOISE)
    if as_paper:
        drawn = sampling if n else None
        simulate = partial(paper_channels, system, classes * count, rate, ohms or 1.0, drawn, seed, workers)
        parts = _with_papers_noise(simulate, len(classes), snr, noise)
    else:
        responses = simulate_responses(
            system, classes, count, [pmu], buses, sampling, (seed, _SAMPLES), workers, _PROGRESS, ohms
        )
        parts = (_as_measured(each, pmu, case.frequency, noise) for each in responses)
    table = _tabulated(parts, classes, channel_names(case.buses.number.tolist()), rate, output)
    table.attrs.update(classes=len(classes), unmodelled=list(system.binding.unmodelled))
    return table


def paper_channels(
    system: System,
    scenarios: list[EventClass],
    rate: float,
    ohms: float,
    sampling: Sampling | None,
    seed: int,
    workers: int | None,
) -> Iterator[Floats]:
    """[scenario, sample, channel] without noise, from onset to clearing, some scenarios at a time.

    Without `sampling`, every scenario starts from the case's own operating point.
    """
    case, duration = system.case, PAPER_SAMPLES / rate
    ideal, buses = PMU(rate, None, 0), np.arange(len(case.buses.number))

    def respond(first: int) -> Floats:
        rng, part = random_stream(seed, _SAMPLES, first), scenarios[first : first + 8]
        events = [each.instance(case, 0.0, rng, duration=duration, ohms=ohms) for each in part]
        own_point = base_solution(case).take(np.zeros(len(part), np.int64))
        points = feasible_points(case, len(part), sampling, rng) if sampling else own_point
        _, voltage = true_voltages(system, points, events, buses, 1 / rate, duration)
        return ideal.channels(voltage[:, :PAPER_SAMPLES], case.frequency)

    return share_tasks(respond, range(0, len(scenarios), 8), workers, _PROGRESS, keep=True)


def _with_papers_noise(
    simulate: Callable[[], Iterator[Floats]], classes: int, snr: float | None, rng: np.random.Generator
) -> Iterator[_Part]:
    """The noise follows from the whole table. Making that twice costs little beside writing it."""
    squares, done = np.concatenate([np.square(part).mean(axis=1) for part in simulate()]).mean(axis=0), 0
    for part in simulate():
        label = (done + np.arange(len(part))) % classes
        yield _Part(label, np.zeros(len(part)), with_channel_noise(part, snr, rng, squares))
        done += len(part)


def _as_measured(responses: Responses, pmu: PMU, nominal: float, rng: np.random.Generator) -> _Part:
    lead_in = round(_LEAD_IN * pmu.rate)
    phasors = pmu.corrupt(responses.with_lead_in(lead_in), rng)
    return _Part(responses.label, responses.onset + lead_in / pmu.rate, pmu.channels(phasors, nominal))


def _tabulated(
    parts: Iterator[_Part],
    classes: list[EventClass],
    names: list[str],
    rate: float,
    output: str | Path | None,
) -> pd.DataFrame:
    scenarios, sizes = [], {"rows": 0, "scenarios": 0}

    def batches() -> Iterator[pd.DataFrame]:
        for label, onset, channels in parts:
            count, frames, _ = channels.shape
            number, events = sizes["scenarios"] + 1 + np.arange(count), [classes[each].name for each in label]
            scenarios.append(pd.DataFrame({"scenario": number, "event": events, "onset": onset}))
            sizes.update(rows=sizes["rows"] + count * frames, scenarios=int(number[-1]))
            leading = scenarios[-1].take(np.arange(count).repeat(frames)).reset_index(drop=True)
            leading["time"] = np.tile(np.arange(frames) / rate, count)
            measured = pd.DataFrame(channels.reshape(count * frames, -1), columns=names, copy=False)
            yield pd.concat([leading, measured], axis=1)

    if output is not None:
        write_batches(batches(), output)
    table = pd.concat(batches() if output is None else scenarios, ignore_index=True)
    table.attrs.update(sizes.items())
    return table

"""Read the voltage phasors of chosen buses from a recording, at a steady frame rate."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridsieve.errors import InputError
from gridsieve.grid.case import Floats, Indices
from gridsieve.measurements import comtrade_source
from gridsieve.measurements.c37118.data import is_unusable
from gridsieve.measurements.channels import (
    FLAGS,
    VOLTAGES,
    Channel,
    choose_channels,
    level_fault,
    read_map,
    turn,
    warn_of_absent,
)
from gridsieve.measurements.framing import (
    MISSING,
    Phasors,
    Retimer,
    best_rate,
    frame_rate,
    missing,
    unbroken_runs,
    usual_level,
)
from gridsieve.measurements.samples import Samples, Source
from gridsieve.measurements.table_source import TableSource
from gridsieve.storage import tables
from gridsieve.storage.files import check_extension

_MOST_FILLED_VALUES = 100_000_000
_MOST_CONFLICTS = 0.2
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Recording:
    time: Floats
    """Seconds, evenly spaced."""
    phasors: Phasors
    """[frame, pmu], in pu. NaN where a value is missing or flagged."""
    start: datetime | None = None
    """When `time` is 0, if the file has timestamps."""
    scenario: int | float | str | None = None


@dataclass(frozen=True)
class Archive:
    """The recordings of one file, and what their PMUs and frames are."""

    buses: list[int]
    rate: float
    recordings: list[Recording]


def read_archive(
    source: pd.DataFrame | str | Path,
    buses: list[int] | None = None,
    rates: Sequence[float] = (),
    channels: str | Path | None = None,
) -> Archive:
    """The voltage phasors of `buses`, at the highest of `rates` that the frames reach.

    By default every PMU is read, at its own rate. `channels` is a channel map's file. There is one recording
    for each value of a `scenario` column, and a new one after each long gap.
    """
    opened = open_source(source)
    name = opened.name
    chosen = choose_channels(opened.channels, read_map(channels) if channels else None, buses, name)
    if buses is None:
        buses = list(
            {each.bus: None for each in chosen if each.bus is not None and each.quantity in VOLTAGES}
        )
    samples = opened.read(chosen, max(rates, default=None))
    if channels is None:
        _check_degrees([samples.values[each.name][1] for each in chosen if each.unit == "deg"], name)

    voltages = (samples.values[channel.name] for channel in chosen if channel.quantity in VOLTAGES)
    moments, values = max(voltages, key=lambda pair: len(pair[0]))
    grid = _Grid(samples, moments, len(buses), name)
    _check_repeats(grid, moments, values, name)
    phasors = _phasors(chosen, samples, grid, buses)
    levels = {bus: usual_level(phasors[:, pmu]) for pmu, bus in enumerate(buses)}
    if fault := level_fault(levels, name):
        raise InputError(fault)
    warn_of_absent([bus for bus in buses if not levels[bus]], name)

    rate = best_rate(grid.rate, rates or [grid.rate], name)
    recordings = []
    for run in grid.runs:
        frames = Retimer(grid.rate, rate).feed(phasors[grid.frame[run[0]] : grid.frame[run[-1]] + 1])
        time = samples.seconds[run[0]] + np.arange(len(frames)) / rate
        scenario = None if samples.scenarios is None else samples.scenarios.item(run[0])
        recordings.append(Recording(time, frames, samples.start, scenario))
    return Archive(buses, rate, recordings)


def open_source(source: pd.DataFrame | str | Path) -> Source:
    if isinstance(source, pd.DataFrame):
        is_clock = source.index.dtype.kind in "mM" and source.index.name is None and "time" not in source
        return TableSource(source.rename_axis("time") if is_clock else source)
    extension = check_extension(Path(source), (*tables.EXTENSIONS, *comtrade_source.EXTENSIONS), "recording")
    return (TableSource if extension in tables.EXTENSIONS else comtrade_source.ComtradeSource)(Path(source))


class _Grid:
    """The frame of each moment, with unbroken runs laid end to end. The `regular` moments set the rate."""

    def __init__(self, samples: Samples, regular: Indices, pmus: int, source: str) -> None:
        seconds = samples.seconds
        scenario = (
            np.zeros(len(seconds), int) if samples.scenarios is None else pd.factorize(samples.scenarios)[0]
        )
        groups = np.split(np.argsort(scenario, kind="stable"), np.cumsum(np.bincount(scenario))[:-1])
        self.runs = [run for group in groups for run in unbroken_runs(seconds, group)]
        is_regular = np.bincount(regular, minlength=len(seconds)) > 0
        self.rate = frame_rate([seconds[run[is_regular[run]]] for run in self.runs], source)
        self.frame, self.size = np.empty(len(seconds), np.int64), 0
        for run in self.runs:
            self.frame[run] = self.size + np.rint((seconds[run] - seconds[run[0]]) * self.rate)
            self.size = int(self.frame[run[-1]]) + 1
        if (self.size - len(seconds)) * pmus > _MOST_FILLED_VALUES:
            raise InputError(
                f"{source} has {len(seconds):,} of the {self.size:,} frames that it spans at {self.rate:g} a "
                "second, too few to fill in the rest. Check its times, or export it without compression."
            )

    def spread(self, moments: Indices, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each frame: the first that it was given, or NaN."""
        frames, is_given = self.frame[moments], np.isfinite(values)
        if len(frames) == self.size and is_given.all() and (frames[1:] > frames[:-1]).all():
            return values
        spread = np.full(self.size, np.nan, np.result_type(values, np.float64))
        if not is_given.all():
            frames, values = frames[is_given], values[is_given]
        spread[frames[::-1]] = values[::-1]
        return spread


def _phasors(chosen: Sequence[Channel], samples: Samples, grid: _Grid, buses: list[int]) -> Phasors:
    by_bus = defaultdict(list)
    for channel in chosen:
        by_bus[channel.bus].append(channel)
    phasors = missing(len(buses), grid.size)
    for pmu, bus in enumerate(buses):
        phases: dict[str, dict[str, NDArray[Any]]] = defaultdict(dict)
        is_flagged = np.zeros(grid.size, bool)
        for channel in by_bus[bus]:
            values = grid.spread(*samples.values[channel.name])
            if channel.quantity in FLAGS:
                is_flagged |= (
                    is_unusable(values) if channel.quantity == "status" else np.nan_to_num(values) != 0
                )
            else:
                phases[channel.phase][channel.quantity] = values * channel.scale
        if phases:
            phasors[pmu] = sum(
                _joined(parts) * (turn(phase) / len(phases)) for phase, parts in phases.items()
            )
            phasors[pmu, is_flagged | ~np.isfinite(phasors[pmu])] = MISSING
    return np.ascontiguousarray(phasors.T)


def _joined(parts: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    if "real" in parts:
        return parts["real"] + 1j * parts["imaginary"]
    if "waveform" in parts:
        return parts["waveform"]
    magnitude, turns = parts["magnitude"], parts["angle"] / math.tau
    # Single precision is several times faster, and exact enough once whole turns are taken off.
    angle = ((turns - np.rint(turns)) * math.tau).astype(np.float32)
    angle[magnitude == 0] = 0
    # Some historians write -9999 for a missing value.
    size = np.where((magnitude >= 0) & (magnitude < 1e30), magnitude, np.nan).astype(np.float32)
    return np.stack([size * np.cos(angle), size * np.sin(angle)], axis=1).view(np.complex64)[:, 0]


def _check_repeats(grid: _Grid, moments: Indices, values: NDArray[Any], source: str) -> None:
    conflicts = np.isfinite(values) & (grid.spread(moments, values)[grid.frame[moments]] != values)
    if conflicts.mean() > _MOST_CONFLICTS:
        raise InputError(
            f"{source}: {conflicts.mean():.0%} of its rows repeat the time of another with other values. "
            "Give times to the millisecond, and tell rows apart by a column `scenario` or `pmu`."
        )
    if conflicts.any():
        _log.warning(
            "%s: %d rows repeat a time with other values. The first is used.", source, conflicts.sum()
        )


def _check_degrees(angles: list[Floats], source: str) -> None:
    """Our own columns are in degrees, but nothing in a table says that its writer knew it."""
    if not angles or any((np.abs(angle) > math.pi + 1e-3).any() for angle in angles):
        return
    remedy = "If they are in radians, say so in the header, as in `angle_16 (rad)`, or in a channel map."
    if any((np.abs(np.diff(angle)) > 6).any() for angle in angles):
        raise InputError(f"{source}: its angles wrap at 3.14, which degrees do not. {remedy}")
    if any(np.nan_to_num(angle).any() for angle in angles):
        _log.warning("%s: its angles, read as degrees, all lie within 3.14 of zero. %s", source, remedy)

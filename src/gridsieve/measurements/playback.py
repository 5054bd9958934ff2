"""A recording as the frames of a C37.118 stream."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Unpack

import numpy as np
import pandas as pd

from gridsieve.dynamics.settings import SimulationOptions
from gridsieve.dynamics.trajectory import simulate
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case
from gridsieve.measurements.c37118.configuration import Configuration, Format, Phasor, Station
from gridsieve.measurements.c37118.data import ABSENT, Codec, Data
from gridsieve.measurements.c37118.frames import LARGEST
from gridsieve.measurements.framing import LONGEST_GAP
from gridsieve.measurements.pmu import PMU
from gridsieve.measurements.recording import Archive, Recording, read_archive

_FLOAT = Format.FLOAT_PHASORS | Format.FLOAT_FREQUENCY
FORMATS = {
    "float-rectangular": _FLOAT,
    "float-polar": _FLOAT | Format.POLAR,
    "integer-rectangular": Format(0),
    "integer-polar": Format.POLAR,
}
_INTEGER_STEP = 5e-5  # pu, so that 16 bits reach 1.6 pu
_QUIET_SECONDS = 3.0
_BLOCK_VALUES = 4000
_LAST_SECOND = 2**32 - 1


class Playback:
    def __init__(
        self,
        archive: Archive,
        *,
        stream_id: int = 1,
        data_format: str = "float-rectangular",
        loop: bool = False,
    ) -> None:
        if data_format not in FORMATS:
            raise InputError(f"The format must be one of {listed(FORMATS)}, not {data_format!r}.")
        if archive.rate % 1 or not 1 <= archive.rate < 2**15:
            raise InputError(
                f"C37.118 takes a whole number of frames a second, up to 32,767, not {archive.rate:g}. "
                "Choose one with --rate."
            )
        form, self.rate = FORMATS[data_format], int(archive.rate)
        phasor = Phasor("V pu", scale=1.0 if Format.FLOAT_PHASORS in form else _INTEGER_STEP)
        # A recording does not state its grid's frequency, but the standard rates of 50 Hz grids give it away.
        nominal = 50 if self.rate % 25 == 0 and self.rate % 30 else 60
        stations = tuple(
            Station(f"Bus {bus}", number, form, (phasor,), nominal)
            for number, bus in enumerate(archive.buses, 1)
        )
        self.configuration = Configuration(stream_id, stations, self.rate)
        if self.configuration.frame_size > LARGEST:
            raise InputError(f"{len(stations):,} PMUs do not fit a frame. Choose some with --buses.")
        self._codec, self._recordings, self._loop = Codec(self.configuration), archive.recordings, loop

    def frames(self) -> Iterator[bytes]:
        """One for each tick of the rate; empty where the recording has no frame.

        Times are the recording's own, or else start now. They jump between recordings, so that a client
        does not take the seam for an event.
        """
        origin = math.floor(time.time() - self._recordings[0].time[0])
        earliest = 0
        for recording in itertools.cycle(self._recordings) if self._loop else self._recordings:
            start = recording.start and recording.start.replace(tzinfo=recording.start.tzinfo or UTC)
            second = start.timestamp() + recording.time[0] if start else 0
            second = second if 0 < second < _LAST_SECOND else origin + recording.time[0]
            first = max(round(second * self.rate), earliest)
            yield from self._encoded(recording, first)
            earliest = first + len(recording.time) + math.ceil((LONGEST_GAP + 1) * self.rate)

    def _encoded(self, recording: Recording, first: int) -> Iterator[bytes]:
        size = _BLOCK_VALUES // recording.phasors.shape[1] + 1
        for start in range(0, len(recording.time), size):
            phasors = recording.phasors[start : start + size]
            before = recording.phasors[np.maximum(np.arange(start, start + len(phasors)) - 1, 0)]
            deviation = np.angle(phasors * before.conj()).astype(float) * (self.rate / math.tau)
            is_absent = np.isnan(phasors)
            count = first + start + np.arange(len(phasors))
            data = Data(count, (is_absent * ABSENT).astype(np.uint16), phasors.astype(np.complex128))
            for frame, absent in zip(self._codec.encode(data, deviation), is_absent.sum(axis=1), strict=True):
                yield frame if absent < phasors.shape[1] else b""


def simulated_archive(
    case: Case,
    scenarios: str | Sequence[str],
    pmu: PMU,
    buses: list[int] | None = None,
    seed: int = 0,
    **options: Unpack[SimulationOptions],
) -> Archive:
    """What PMUs at these buses, or at all, see of each scenario's events after some quiet seconds."""
    if unknown := sorted(set(buses or []) - set(case.buses.number.tolist())):
        raise InputError(f"{case.name} has no bus {listed(unknown)}.")
    buses = buses or case.buses.number.tolist()
    columns = ["time", *(f"{quantity}_{bus}" for quantity in ("V", "angle") for bus in buses)]
    recordings = []
    for index, events in enumerate([scenarios] if isinstance(scenarios, str) else scenarios):
        trajectory = simulate(case, events, **options)[columns]
        trajectory = pd.concat([trajectory.head(1).assign(time=-_QUIET_SECONDS), trajectory])
        table = pmu.record(trajectory, nominal=case.frequency, seed=seed + index)
        recordings += [replace(each, scenario=events) for each in read_archive(table, buses).recordings]
    return Archive(buses, pmu.rate, recordings)

"""The voltage phasors of chosen buses from a live stream, framed as `read_archive` frames a file."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gridsieve.errors import InputError
from gridsieve.measurements.c37118.configuration import POSITIVE_SEQUENCE, Configuration, Phasor, Station
from gridsieve.measurements.c37118.data import Data, is_unusable
from gridsieve.measurements.channels import Channel, choose_channels, level_fault, turn, warn_of_absent
from gridsieve.measurements.client import Client
from gridsieve.measurements.framing import (
    LONGEST_GAP,
    MISSING,
    Phasors,
    Retimer,
    best_rate,
    missing,
    usual_level,
)
from gridsieve.measurements.naming import describe
from gridsieve.measurements.ordering import Orderer, Run

_PHASES = {POSITIVE_SEQUENCE: "", 4: "A", 5: "B", 6: "C"}
_LONGEST_LULL = 1.0  # seconds of silence, after which missing frames are no longer waited for
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Batch:
    phasors: Phasors
    """[frame, pmu]: the next frames."""
    rate: float
    start: float | None
    """Seconds since 1970, if these frames do not follow on from earlier ones."""


class PhasorStream:
    def __init__(
        self, client: Client, buses: list[int], rates: Sequence[float], mapped: Sequence[Channel] | None
    ) -> None:
        self.client, self._buses, self._rates, self._mapped = client, buses, rates, mapped
        self.stations: dict[int, str] = {}
        """The name of the station at each bus that the stream has."""
        self.notice = ""
        """What is wrong with the stream's content."""
        self._configuration: Configuration | None = None
        self._reading: _Reading | None = None
        self._heard = time.monotonic()

    @property
    def is_broken(self) -> bool:
        """Whether the next frames, whenever they come, will be a new start."""
        return self._reading is None or self._reading.following is None

    def poll(self) -> list[Batch]:
        """The frames that are settled, or none after a short wait.

        Only a first configuration that does not suit raises: a later one is reported and sat out.
        """
        batches = []
        for item in self.client.poll():
            if isinstance(item, Configuration) and item != self._configuration:
                batches += self.flush()
                self._configure(item)
            elif isinstance(item, Data) and self._reading:
                batches += self._reading.feed(item)
                self.notice, self._heard = self._reading.notice, time.monotonic()
        silence = time.monotonic() - self._heard
        if silence > _LONGEST_LULL and self._reading:
            batches += self.flush()
            if silence > LONGEST_GAP and not batches:
                self._reading.forget()
        return batches

    def flush(self) -> list[Batch]:
        """The frames that wait behind a missing one."""
        return self._reading.flush() if self._reading else []

    def _configure(self, configuration: Configuration) -> None:
        is_first, self._configuration = self._configuration is None, configuration
        source = f"The stream from {self.client.address}"
        if not is_first:
            _log.warning("%s has changed its configuration.", source)
        try:
            chosen = choose_channels(stream_channels(configuration), self._mapped, self._buses, source)
            self._reading = _Reading(configuration, chosen, self._buses, self._rates, source)
            self.stations, self.notice = self._reading.stations, ""
            warn_of_absent([bus for bus in self._buses if bus not in self.stations], source)
        except InputError as error:
            if is_first:
                raise
            _log.warning("%s", error)
            self._reading, self.stations, self.notice = None, {}, str(error)


def stream_channels(configuration: Configuration) -> list[Channel]:
    """One for each phasor, named after its station and itself. Only voltages have a quantity."""
    pairs = [(station, phasor) for station in configuration.stations for phasor in station.phasors]
    uses = Counter((station.name, phasor.name) for station, phasor in pairs)
    channels = [_channel(station, phasor) for station, phasor in pairs]
    return [
        channel if uses[station.name, phasor.name] == 1 else replace(channel, name=f"{channel.name} #{place}")
        for place, (channel, (station, phasor)) in enumerate(zip(channels, pairs, strict=True), 1)
    ]


def _channel(station: Station, phasor: Phasor) -> Channel:
    name = f"{station.name} {phasor.name}".strip()
    if phasor.is_current or (phasor.component is not None and phasor.component not in _PHASES):
        return Channel(name)
    # The standard's unit is the volt, and only a name can say otherwise, as those of `replay` do.
    if name.lower().endswith(" pu") and (own := describe(name)).bus is not None:
        return replace(own, quantity="phasor")
    phase = describe(phasor.name, "V").phase if phasor.component is None else _PHASES[phasor.component]
    return Channel(name, "phasor", "V", phase)


class _Reading:
    """From the data of one configuration to batches."""

    def __init__(
        self,
        configuration: Configuration,
        chosen: list[Channel],
        buses: list[int],
        rates: Sequence[float],
        source: str,
    ) -> None:
        self._own_rate, self._buses, self._source = configuration.rate, buses, source
        self._rate = best_rate(self._own_rate, rates, source)
        self._retimer = Retimer(self._own_rate, self._rate)
        self.notice = ""
        self._first_second: list[Phasors] | None = []
        self.forget()

        place = {channel.name: index for index, channel in enumerate(stream_channels(configuration))}
        owners = [index for index, station in enumerate(configuration.stations) for _ in station.phasors]
        chosen = [channel for bus in buses for channel in chosen if channel.bus == bus]
        phases = Counter(channel.bus for channel in chosen)
        self._columns = np.array([place[channel.name] for channel in chosen])
        self._owners = np.array(owners)[self._columns]
        self._weights = np.array([each.scale * turn(each.phase) / phases[each.bus] for each in chosen])
        self._pmus = np.flatnonzero([bus in phases for bus in buses])
        self._starts = np.cumsum([0, *phases.values()])[:-1]
        self.stations = {
            buses[pmu]: configuration.stations[owner].name
            for pmu, owner in zip(self._pmus, self._owners[self._starts], strict=True)
        }

    def forget(self) -> None:
        self.following: int | None = None
        self._orderer = Orderer(self._own_rate)

    def feed(self, data: Data) -> list[Batch]:
        frames = missing(len(data.count), len(self._buses))
        with np.errstate(invalid="ignore", over="ignore"):
            parts = data.phasors[:, self._columns] * self._weights
            parts[is_unusable(data.status[:, self._owners])] = MISSING
            frames[:, self._pmus] = np.add.reduceat(parts, self._starts, axis=1)
        frames[~np.isfinite(frames)] = MISSING
        self._check_levels(frames)
        return [self._batch(run) for run in self._orderer.feed(data.count, frames)]

    def flush(self) -> list[Batch]:
        return [self._batch(run) for run in self._orderer.flush()]

    def _batch(self, run: Run) -> Batch:
        count, frames = run
        is_start, self.following = count != self.following, count + len(frames)
        if is_start:
            self._retimer = Retimer(self._own_rate, self._rate)
        return Batch(self._retimer.feed(frames), self._rate, count / self._own_rate if is_start else None)

    def _check_levels(self, frames: Phasors) -> None:
        if self._first_second is None:
            return
        self._first_second.append(frames)
        if sum(map(len, self._first_second)) >= self._own_rate:
            levels = map(usual_level, np.concatenate(self._first_second).T)
            self.notice = level_fault(dict(zip(self._buses, levels, strict=True)), self._source)
            self._first_second = None
            if self.notice:
                _log.warning("%s", self.notice)

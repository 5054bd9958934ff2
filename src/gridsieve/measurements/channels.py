"""The channel map: which of a file's or a stream's channels are which bus's voltage, and in what unit."""

import cmath
import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from gridsieve.errors import InputError, listed
from gridsieve.storage.tables import find_columns, numeric_columns, read_table

VOLTS = {"V": 1.0, "kV": 1e3}
RADIANS = {"deg": math.pi / 180, "rad": 1.0}
VOLTAGES = ("magnitude", "real", "imaginary", "phasor", "waveform")
FLAGS = ("status", "flag")
DRAFT_IT = "Draft a channel map with `gridsieve diagnosis channels`, complete it and give it with --channels."

PLAUSIBLE_LEVEL = (0.7, 1.35)  # pu: a base that is off by the root of 3 falls outside
_DEAD_LEVEL = 0.1
_WHOLE_PHASORS = (["angle", "magnitude"], ["imaginary", "real"], ["phasor"], ["waveform"])
# Degrees by which each voltage lags phase A in a balanced system.
_LAGS = {"": 0, "A": 0, "B": 120, "C": 240, "AB": -30, "BC": 90, "CA": 210}
_LAGS |= {phases[::-1]: lag + 180 for phases, lag in _LAGS.items() if len(phases) == 2}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Channel:
    """A row of the map, or what a source says of one of its channels. What is not known is empty."""

    name: str
    quantity: str = ""
    unit: str = ""
    phase: str = ""
    """Empty for the positive sequence."""
    bus: int | None = None
    base: float | None = None
    """The value that is 1 pu."""

    @property
    def scale(self) -> float:
        """Turns its values into pu or radians."""
        return RADIANS.get(self.unit) or 1 / (self.base or 1)


def turn(phase: str) -> complex:
    """Turns this phase's phasor onto phase A. The mean of three turned phases is the positive sequence."""
    return cmath.rect(1, math.radians(_LAGS[phase]))


def read_map(path: str | Path) -> list[Channel]:
    """The rows of a channel map that name a bus."""
    table, source = read_table(path), str(path)
    labels = find_columns(table, ["channel", "bus", "quantity", "unit", "phase", "base"], source)
    if lacking := [name for name in ("channel", "bus", "quantity", "unit") if name not in labels]:
        raise InputError(f"{source} has no column {listed(lacking)}, so it is no channel map. {DRAFT_IT}")
    text = pd.DataFrame({name: table[label] for name, label in labels.items()})
    text = text.reindex(columns=["channel", "quantity", "unit", "phase"]).astype("string").fillna("")
    numbers = numeric_columns(
        table if "base" in labels else table.assign(base=1), ["bus", "base"], source, True
    )
    units = {unit.lower(): unit for unit in (*VOLTS, *RADIANS, "pu")}
    channels = []
    for (name, quantity, unit, phase), (bus, base) in zip(text.to_numpy(), numbers, strict=True):
        if not math.isnan(bus):
            known_base = base if "base" in labels and base > 0 else None
            channel = Channel(
                name, quantity.lower(), units.get(unit.lower(), ""), phase.upper(), int(bus), known_base
            )
            if fault := "Its bus must be a whole number." if bus % 1 else _fault(channel):
                raise InputError(f"{source}, channel {name!r}: {fault}")
            channels.append(channel)
    if not channels:
        raise InputError(f"{source} ties no channel to a bus. Fill in its `bus` column.")
    _check_pairs(channels, source)
    return channels


def choose_channels(
    offered: Sequence[Channel], mapped: Sequence[Channel] | None, buses: Iterable[int] | None, source: str
) -> list[Channel]:
    """The channels to read for these buses, or for all, under the source's own spelling of their names.

    Without a map, they are those whose names state their bus.
    """
    wanted = None if buses is None else set(buses)
    named = [channel for channel in offered if channel.bus is not None] if mapped is None else mapped
    chosen = [channel for channel in named if wanted is None or channel.bus in wanted]
    if mapped is None:
        for channel in chosen:
            if _fault(channel):
                raise InputError(f"{source}: {channel.name} is in {channel.unit}, with no base. {DRAFT_IT}")
        _check_pairs(chosen, source)
    else:
        chosen = _present(chosen, offered, source)
    if not any(channel.quantity in VOLTAGES for channel in chosen):
        which = "a known bus" if wanted is None else f"bus {listed(sorted(wanted))}"
        raise InputError(
            f"{source} has no voltage of {which}. "
            f"Its channels are {listed(repr(channel.name) for channel in offered) or 'none'}. "
            + (DRAFT_IT if mapped is None else "Correct the channel map.")
        )
    return chosen


def warn_of_absent(buses: Sequence[int], source: str) -> None:
    if buses:
        _log.warning("%s has no voltage of bus %s. The other PMUs are used.", source, listed(buses))


def level_fault(levels: dict[int, float], source: str) -> str:
    """Why these usual voltages of buses cannot be in pu, or nothing if they can. Some PMUs may be dead."""
    low, high = PLAUSIBLE_LEVEL
    levels = {bus: level for bus, level in levels.items() if level > 0}
    alive = {bus: level for bus, level in levels.items() if level > _DEAD_LEVEL}
    odd = [
        f"{level:.3g} at bus {bus}" for bus, level in (alive or levels).items() if not low <= level <= high
    ]
    if not odd:
        return ""
    return (
        f"{source}: the usual voltage in pu is {listed(odd, 4)}. Give the value that is 1 pu as `base` in a "
        "channel map, or leave that bus out of the map. `gridsieve diagnosis channels` drafts one."
    )


def _fault(channel: Channel) -> str:
    if channel.quantity not in (*VOLTAGES, "angle", *FLAGS):
        return f"Its quantity must be one of {listed((*VOLTAGES, 'angle', *FLAGS))}."
    if channel.phase not in _LAGS:
        return "Its phase must be A, B, C, two of them, or empty for the positive sequence."
    if channel.quantity == "angle" and channel.unit not in RADIANS:
        return "Give its unit: deg or rad."
    if channel.quantity in VOLTAGES and channel.unit not in (*VOLTS, "pu"):
        return "Give its unit: pu, kV or V."
    if channel.quantity in VOLTAGES and channel.unit != "pu" and channel.base is None:
        return f"Give its base: the value in {channel.unit} that is 1 pu."
    return ""


def _check_pairs(channels: Sequence[Channel], source: str) -> None:
    voltages = defaultdict(list)
    for channel in channels:
        if channel.quantity not in FLAGS:
            voltages[channel.bus, channel.phase].append(channel)
    for (bus, phase), parts in voltages.items():
        if sorted(part.quantity for part in parts) not in _WHOLE_PHASORS:
            raise InputError(
                f"{source}: bus {bus}{phase and ', phase ' + phase} has "
                f"{listed(f'the {part.quantity} {part.name!r}' for part in parts)}. It takes one magnitude "
                "with one angle, one real with one imaginary part, one phasor or one waveform."
            )


def _present(mapped: Sequence[Channel], offered: Sequence[Channel], source: str) -> list[Channel]:
    """The map's channels, less those of buses that lack one."""
    by_key = defaultdict(list)
    for channel in offered:
        by_key[_key(channel.name)].append(channel)
    lacking = [channel for channel in mapped if _key(channel.name) not in by_key]
    if lacking:
        _log.warning("%s has no channel %s.", source, listed(repr(channel.name) for channel in lacking))
    incomplete = {channel.bus for channel in lacking}
    present = []
    for channel in mapped:
        if channel.bus not in incomplete:
            own, *rivals = by_key[_key(channel.name)]
            if rivals:
                raise InputError(
                    f"{source} has several channels called {channel.name!r}. Rename all but one."
                )
            if (own.quantity == "phasor") != (channel.quantity == "phasor"):
                raise InputError(
                    f"{source}: {own.name!r} is no {channel.quantity}, as the channel map has it. "
                    "Streams hold phasors, and files their parts. Draft a map for this source."
                )
            present.append(replace(channel, name=own.name))
    return present


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())

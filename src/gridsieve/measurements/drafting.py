"""Draft a channel map from a recording or a stream, for the user to check and complete."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Complexes
from gridsieve.grid.loading import load_case
from gridsieve.measurements.address import Address
from gridsieve.measurements.c37118.configuration import Configuration
from gridsieve.measurements.channels import PLAUSIBLE_LEVEL, VOLTAGES, VOLTS, Channel
from gridsieve.measurements.client import PATIENCE, Client
from gridsieve.measurements.framing import usual_level
from gridsieve.measurements.naming import is_no_voltage, words
from gridsieve.measurements.recording import open_source
from gridsieve.measurements.stream import stream_channels

_NEAR_NOMINAL = 0.2
_CONNECTIONS = ((1, "line"), (1 / math.sqrt(3), "neutral"))
_QUANTITY_AND_BUS = re.compile(r"(?:vm|va|vmag|vang|volt|voltage|angl)[ _](\d+)\b", re.IGNORECASE)


def draft_channels(
    recording: pd.DataFrame | str | Path | None = None,
    *,
    pdc: str | None = None,
    udp: bool = False,
    stream_id: int = 1,
    case: Case | str | Path | None = None,
) -> pd.DataFrame:
    """A row for each channel that may be part of a voltage, with a `note` on all that is guessed or open.

    With a `case`, stations are matched to its buses by name, and bases are its nominal voltages.
    """
    case = None if case is None else load_case(case)
    if recording is not None and pdc is None:
        channels, levels = _from_recording(recording)
    elif recording is None and pdc is not None:
        channels, levels = _from_stream(Address.parse(pdc, udp), stream_id)
    else:
        raise InputError("Give either a recording or a stream's address with --pdc.")
    table = pd.DataFrame(_rows(channels, levels, case)).rename(columns={"name": "channel"})
    return table.astype({"bus": "Int64", "base": float})[
        ["channel", "bus", "quantity", "unit", "base", "phase", "note"]
    ]


def _from_recording(recording: pd.DataFrame | str | Path) -> tuple[list[Channel], dict[str, float]]:
    source = open_source(recording)
    channels = _candidates(source.channels, source.name)
    voltages = [channel for channel in channels if channel.quantity in VOLTAGES]
    values = source.read(voltages, None).values
    # One part of a phasor says nothing of its size.
    sized = [channel.name for channel in voltages if channel.quantity not in ("real", "imaginary")]
    return channels, {name: usual_level(values[name][1]) for name in sized}


def _from_stream(address: Address, stream_id: int) -> tuple[list[Channel], dict[str, float]]:
    configuration = None
    phasors: list[Complexes] = []
    deadline = time.monotonic() + 1.2 * PATIENCE
    with closing(Client(address, stream_id)) as client:
        while time.monotonic() < deadline and not (configuration and len(phasors) > configuration.rate / 2):
            for item in client.poll():
                if isinstance(item, Configuration):
                    configuration, phasors = item, []
                else:
                    phasors += list(item.phasors)
    if configuration is None or not phasors:
        raise InputError(f"No data came from {address}: {client.problem}. Check the address, --udp and --id.")
    channels = stream_channels(configuration)
    levels = {each.name: usual_level(own) for each, own in zip(channels, np.array(phasors).T, strict=True)}
    return _candidates(channels, f"The stream from {address}"), levels


def _candidates(channels: Sequence[Channel], source: str) -> list[Channel]:
    if not any(channel.quantity in VOLTAGES for channel in channels):
        raise InputError(
            f"{source} has no channel whose name or unit speaks of a voltage, among "
            f"{listed(repr(channel.name) for channel in channels)}. If there is one, write the channel map "
            "yourself, with the columns channel, bus, quantity, unit and base."
        )
    # Where a magnitude lacks its angle, that may be among the names that say nothing.
    quantities = [channel.quantity for channel in channels]
    is_whole = quantities.count("magnitude") == quantities.count("angle")
    return [each for each in channels if each.quantity or not (is_whole or is_no_voltage(each.name))]


def _rows(
    channels: list[Channel], levels: dict[str, float], case: Case | None
) -> Iterator[dict[str, object]]:
    numbers = case.buses.number.tolist() if case else []
    names = dict(zip(numbers, case.buses.name, strict=True)) if case else {}
    base_kv = dict(zip(numbers, case.buses.base_kv.tolist(), strict=True)) if case else {}
    taken = set()
    for channel in channels:
        if not channel.quantity:
            yield asdict(channel) | {"note": "if this is part of a voltage, give its bus, quantity and unit"}
            continue
        notes = []
        if channel.bus is None:
            bus = _named_bus(channel.name, names)
            if bus is None or (bus, channel.quantity, channel.phase) in taken:
                notes.append("give the bus, or leave it empty to skip this channel")
            else:
                channel = replace(channel, bus=bus)
                notes.append("check the bus, which is guessed from the name")
        taken.add((channel.bus, channel.quantity, channel.phase))
        level = levels.get(channel.name, 0)
        if channel.unit == "pu" and level > PLAUSIBLE_LEVEL[1]:
            channel = replace(channel, unit="")
        if not channel.unit and channel.quantity != "status":
            notes.append("give the unit" + f": values are about {level:.4g}" * bool(level))
        if channel.quantity in VOLTAGES and channel.unit != "pu":
            base, note = _base(channel.unit, level, base_kv.get(channel.bus, 0))
            channel = replace(channel, base=base and float(f"{base:.6g}"))
            notes.append(note)
        yield asdict(channel) | {"note": "; ".join(notes)}


def _named_bus(name: str, bus_names: dict[int, str]) -> int | None:
    said = f" {' '.join(words(name))} "
    if found := _QUANTITY_AND_BUS.match(name) or re.search(r" bus (\d+) ", said):
        return int(found[1])
    matches = [
        bus
        for bus, own in bus_names.items()
        if own.strip(" 0123456789") and f" {' '.join(words(own))} " in said
    ]
    return matches[0] if len(matches) == 1 else None


def _base(unit: str, level: float, nominal_kv: float) -> tuple[float | None, str]:
    """The value that is 1 pu, and where it comes from."""
    for tried, (share, between) in product([unit] if unit else VOLTS, _CONNECTIONS):
        base = nominal_kv * VOLTS["kV"] / VOLTS[tried] * share
        if abs(level - base) < _NEAR_NOMINAL * base:
            return base, f"the base is the bus's {nominal_kv:g} kV, line to {between}, in {tried}"
    if unit in VOLTS and level:
        return float(f"{level:.4g}"), "the base is the usual value here: put the nominal one"
    return None, "give the base, unless the unit is pu"

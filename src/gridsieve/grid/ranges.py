"""Read ranges of operating points as an engineer says them, such as `load 8` from `60 to 110%`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Flags, Floats, Generators, Indices, Loads
from gridsieve.grid.names import unit_label
from gridsieve.grid.operating_points import unit_limits
from gridsieve.grid.powerflow import base_solution, regulated_buses, stored_set_points

_SUBJECT = re.compile(
    r"(?:(?P<kind>load|gen|unit|generator|voltage)s? ?)?"
    r"(?:(?:in )?area (?P<area>\d+)|(?P<bus>\d+)(?: id (?P<id>\S+))?)?"
)
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_SPAN = re.compile(rf"({_NUMBER}) ?(%|mw|pu|)(?: ?(?:to|\.\.|[-\u2013]) ?({_NUMBER}) ?(%|mw|pu))?")
_SUBJECTS = "load 8, load 8 id 1, gen 32, voltage 32, area 2, gens area 2, loads, gens or voltages"
_LOWEST_VOLTAGE, _HIGHEST_VOLTAGE = 0.7, 1.3


@dataclass(frozen=True)
class Ranges:
    """Each is [end, device], with NaN where no range is given."""

    output: Floats
    """Of each unit, in per unit."""
    scale: Floats
    """Of each load, as a share of the case's."""
    voltage: Floats
    """Of each of `regulated_buses`."""
    group: Indices
    """For each load, the area with whose other loads it moves, counted from 0, or -1."""


def read_ranges(case: Case, texts: Mapping[str, str]) -> Ranges:
    """Where several name a device, the narrowest subject holds: its id, its bus, its area, then all."""
    sizes = len(case.generators.bus), len(case.loads.bus), len(regulated_buses(case)[0])
    output, scale, voltage = (np.full((2, size), np.nan) for size in sizes)
    ranges = Ranges(output, scale, voltage, np.full(sizes[1], -1))
    subjects = {name: _SUBJECT.fullmatch(" ".join(name.lower().split())) for name in texts}
    for name in sorted(texts, key=lambda name: _narrowness(subjects[name])):
        try:
            _apply(case, ranges, subjects[name], str(texts[name]))
        except InputError as error:
            raise InputError(f"The range of {name!r}: {error}") from None
    return ranges


def _narrowness(subject: re.Match[str] | None) -> list[bool]:
    return [bool(subject and subject[part]) for part in ("id", "bus", "area")]


def _apply(case: Case, ranges: Ranges, subject: re.Match[str] | None, text: str) -> None:
    if not subject or not (subject["kind"] or subject["area"]):
        raise InputError(f"Name it like one of these: {_SUBJECTS}.")
    kind = subject["kind"] or "load"
    ends, unit = _span(text, ("pu", "%") if kind == "voltage" else ("%", "mw"))
    chosen = _chosen(case, case.loads if kind == "load" else case.generators, subject, kind)
    if kind == "load":
        total = stored_set_points(case).demand.real[chosen].sum() * case.base_mva
        if unit == "mw" and not total:
            raise InputError("It draws no active power in the case, so it has no power factor to keep.")
        ranges.scale[:, chosen] = np.sort(ends / (total if unit == "mw" else 100), axis=0)
        ranges.group[chosen] = (
            np.unique(case.buses.area).searchsorted(int(subject["area"])) if subject["area"] else -1
        )
    elif kind == "voltage":
        buses, stored = regulated_buses(case)
        held = np.isin(buses, case.generators.regulated_bus[chosen])
        if not held.any():
            raise InputError("No unit there holds a voltage.")
        ranges.voltage[:, held] = voltage = ends * (stored[held] / 100 if unit == "%" else 1)
        if voltage.min() < _LOWEST_VOLTAGE or voltage.max() > _HIGHEST_VOLTAGE:
            raise InputError(f"{text} is not between {_LOWEST_VOLTAGE} and {_HIGHEST_VOLTAGE} pu.")
    else:
        ranges.output[:, chosen] = _outputs(case, chosen, ends, unit)


def _outputs(case: Case, chosen: Flags, ends: Floats, unit: str) -> Floats:
    """Several units share a range in MW as they share their output in the case."""
    output = base_solution(case).generation.real[chosen, 0]
    share = output / output.sum() if output.sum() > 0 else np.full(len(output), 1 / len(output))
    span = np.sort(ends * (output / 100 if unit == "%" else share / case.base_mva), axis=0)
    p_min, p_max = (limit[chosen, 0] for limit in unit_limits(case))
    if (beyond := (span[0] > p_max) | (span[1] < p_min)).all():
        first = beyond.argmax()
        label = unit_label(case, int(np.flatnonzero(chosen)[first]))
        raise InputError(
            f"{label} runs from {p_min[first] * case.base_mva:g} "
            f"to {p_max[first] * case.base_mva:g} MW. Give a range that meets that."
        )
    return span


def _span(text: str, units: tuple[str, str]) -> tuple[Floats, str]:
    span = _SPAN.fullmatch(" ".join(text.lower().split()))
    unit = (span[4] or span[2]) if span else ""
    if not span or unit not in units or span[2] not in ("", unit):
        example = "0.98 to 1.03 pu" if "pu" in units else "400 to 700 MW"
        raise InputError(
            f'Cannot read {text!r}. Give both ends and the unit, such as "90 to 110%" or "{example}".'
        )
    ends = np.array([[float(span[1])], [float(span[3] or span[1])]])
    if ends[0] > ends[1]:
        raise InputError(f"{text} runs backwards. Give the lower end first.")
    return ends, unit


def _chosen(case: Case, devices: Generators | Loads, subject: re.Match[str], kind: str) -> Flags:
    numbers, noun = case.buses.number, "load" if kind == "load" else "unit"
    chosen = ~devices.is_converter if isinstance(devices, Loads) else np.ones(len(devices.bus), bool)
    if subject["area"]:
        chosen = chosen & (case.buses.area[devices.bus] == int(subject["area"]))
        if not chosen.any():
            areas = np.unique(case.buses.area[devices.bus])
            raise InputError(f"Area {subject['area']} has no {noun} in service. These have: {listed(areas)}.")
    if subject["bus"]:
        here = numbers[devices.bus] == int(subject["bus"])
        if kind == "voltage":
            here |= numbers[case.generators.regulated_bus] == int(subject["bus"])
        chosen = (
            chosen & here & np.array([subject["id"] in (None, name.lower()) for name in devices.id], bool)
        )
        if not chosen.any():
            which = f" with id {subject['id']}" if subject["id"] else ""
            raise InputError(f"{case.name} has no {noun}{which} in service at bus {subject['bus']}.")
    return chosen

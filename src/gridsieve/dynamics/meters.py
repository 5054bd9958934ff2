"""The buses and branches, away from their terminals, at which controls measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridsieve.dynamics.converter import is_converter
from gridsieve.dynamics.declaration import MODELS, Model, Place, trace
from gridsieve.grid.case import Case, DynamicRecord, Floats, Indices
from gridsieve.grid.case_text import device_id
from gridsieve.grid.dyr import parse_number

_BUS_SITES = ("controlled", "regulated", "first_input", "second_input")
"""Of an electrical control's voltage, a plant control's, and a stabiliser's inputs."""
SITES = (*_BUS_SITES, "near", "far")
"""The last two are the ends of a plant control's branch."""


@dataclass(frozen=True, eq=False)
class Meters:
    buses: Indices
    """[device, site]. The device's own bus stands in where a record names none."""
    branch: Indices
    """-1 where the plant measures its own output."""
    coefficients: dict[str, Floats]
    """What turns the voltages at the branch's ends into its current, on the plant's base."""
    missing: tuple[str, ...]
    """What the records name and the case does not have in service."""


def is_metered(model: Model) -> bool:
    return is_converter(model) or any(f"{site}_real" in trace(model).inputs for site in SITES)


def find_meters(case: Case, units: Indices, plants: Sequence[Sequence[DynamicRecord]]) -> Meters:
    position = {number: bus for bus, number in enumerate(case.buses.number.tolist())}
    buses = np.repeat(case.generators.bus[units, None], len(SITES), axis=1)
    branch, admittance, missing = np.full(len(units), -1), np.zeros((len(units), 2), complex), []
    for plant, records in enumerate(plants):
        named = {
            parameter.site: text
            for record in records
            for parameter, text in zip(MODELS[record.model].parameters, record.values, strict=True)
            if isinstance(parameter, Place)
        }
        numbers = {site: abs(round(parse_number(named.get(site, "0")))) for site in SITES}
        owner = f"of gen {records[0].bus} id {records[0].id}"
        for column, site in enumerate(_BUS_SITES):
            if numbers[site] in position:
                buses[plant, column] = position[numbers[site]]
            elif numbers[site]:
                missing.append(f"bus {numbers[site]} {owner}")
        if numbers["near"] or numbers["far"]:
            ends = position.get(numbers["near"], -1), position.get(numbers["far"], -1)
            if found := _branch(case, ends, device_id(named["circuit"])):
                branch[plant], end = found
                buses[plant, -2:] = ends
                admittance[plant] = case.branches.admittance[branch[plant], end, [end, 1 - end]]
            else:
                missing.append(f"line {numbers['near']}-{numbers['far']} circuit {named['circuit']} {owner}")

    own, mutual = np.hsplit(admittance * (case.base_mva / case.generators.base_mva[units, None]), 2)
    coefficients: dict[str, Any] = {
        "own_real": own.real,
        "own_imag": own.imag,
        "mutual_real": mutual.real,
        "mutual_imag": mutual.imag,
        "has_branch": (branch >= 0)[:, None] * 1.0,
    }
    return Meters(buses, branch, coefficients, tuple(missing))


def _branch(case: Case, ends: tuple[int, int], circuit: str) -> tuple[int, int] | None:
    """The branch, and which of its ends is the first of `ends`."""
    branches = case.branches
    for end, (start, finish) in enumerate((ends, ends[::-1])):
        for branch in np.flatnonzero((branches.from_bus == start) & (branches.to_bus == finish)):
            if branches.circuit[branch] == circuit:
                return int(branch), end
    return None

"""Join a file's equipment into a Case."""

import cmath
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from gridsieve.errors import InputError, listed
from gridsieve.grid.balance import stored_shortfall
from gridsieve.grid.case import Branches, Buses, Case, Complexes, Generators, Indices, Loads
from gridsieve.grid.equipment import Branch, Bus, Converter, Equipment, Load, Shunt, Unit
from gridsieve.grid.topology import live_part

# Below this an impedance is a zero: rounding would keep its buses from balancing in the power flow.
_ZERO_IMPEDANCE = 1e-7
# Drops 0.0001 pu at ten times the base current, and leaves the admittance matrix well conditioned.
_TIE_IMPEDANCE = 1e-5j
_MAY_BE_INFINITE = ("rating", "p_min", "p_max", "q_min", "q_max")


def assemble(equipment: Equipment, path: Path) -> Case:
    """Return the live part of the grid, without dynamic data."""
    _check_values(equipment, path)
    case = _with_converter_voltage_control(_whole_case(equipment, path), equipment)
    case = live_part(case)
    units, numbers = case.generators, case.buses.number
    if len(unset := numbers[units.bus[units.regulates & (units.v_set <= 0)]]):
        raise InputError(
            f"{path}: the units at bus {listed(np.unique(unset))} need a voltage set point above zero."
        )
    return case


def _whole_case(equipment: Equipment, path: Path) -> Case:
    """Every bus, with the islands, slacks and voltage control still to be settled."""
    notes = list(equipment.notes)
    buses = {bus.number: bus for bus in equipment.buses}
    position = {number: index for index, number in enumerate(buses)}
    in_service = {bus.number for bus in equipment.buses if bus.kind != "ISOLATED"}

    units = [unit for unit in equipment.units if unit.running and unit.bus in in_service]
    if not units:
        raise InputError(f"{path} has no generator in service on a connected bus. Switch one on.")
    if twice := [name for name, times in Counter(map(_name, units)).items() if times > 1]:
        raise InputError(f"{path} lists {listed(twice)} more than once. Give each unit on a bus its own id.")

    if crossed := [_name(unit) for unit in units if unit.q_min > unit.q_max]:
        notes.append(f"Qmin exceeds Qmax, and the two are swapped: {listed(crossed)}.")

    shunt = np.zeros(len(buses), complex)
    for device in equipment.shunts:
        shunt[position[device.bus]] += device.admittance
    branches = [branch for branch in equipment.branches if {branch.from_bus, branch.to_bus} <= in_service]
    loads = equipment.loads + [
        Load(end.bus, _dc_id(place), end.power, 0, 0)
        for place, line in enumerate(equipment.dc_lines)
        for end in line.converters
    ]

    def positions(numbers: Iterable[int]) -> Indices:
        return np.array([position[number] for number in numbers], np.int64)

    return Case(
        name=path.stem,
        base_mva=equipment.base_mva,
        frequency=equipment.frequency,
        buses=Buses(
            number=np.array(list(buses), np.int64),
            name=tuple(bus.name for bus in buses.values()),
            base_kv=np.array([bus.base_kv for bus in buses.values()], float),
            area=np.array([bus.area for bus in buses.values()], np.int64),
            island=np.zeros(len(buses), np.int64),
            is_slack=np.array([bus.kind == "REF" for bus in buses.values()]),
            voltage=np.array([bus.voltage for bus in buses.values()], complex),
            shunt=shunt,
        ),
        branches=Branches(
            from_bus=positions(branch.from_bus for branch in branches),
            to_bus=positions(branch.to_bus for branch in branches),
            circuit=_unique_ids(branches, notes),
            admittance=_two_ports(branches, notes),
            rating=np.array([branch.rating for branch in branches], float),
        ),
        generators=Generators(
            bus=positions(unit.bus for unit in units),
            id=tuple(unit.id for unit in units),
            power=np.array([unit.power for unit in units], complex),
            p_min=np.array([unit.p_min for unit in units], float),
            p_max=np.array([unit.p_max for unit in units], float),
            q_min=np.array([min(unit.q_min, unit.q_max) for unit in units], float),
            q_max=np.array([max(unit.q_min, unit.q_max) for unit in units], float),
            regulates=np.array([unit.regulates and buses[unit.bus].kind != "PQ" for unit in units]),
            regulated_bus=positions(unit.regulated_bus for unit in units),
            v_set=np.array([unit.v_set for unit in units], float),
            base_mva=np.array([unit.base_mva for unit in units], float),
            source_impedance=np.array([unit.source_impedance for unit in units], complex),
        ),
        loads=Loads(
            bus=positions(load.bus for load in loads),
            id=_unique_ids(loads, notes),
            power=np.array([load.power for load in loads], complex),
            current=np.array([load.current for load in loads], complex),
            impedance=np.array([load.impedance for load in loads], complex),
            is_converter=np.arange(len(loads)) >= len(equipment.loads),
        ),
        network_file=path,
        notes=tuple(notes),
        idle_units=frozenset((unit.bus, unit.id) for unit in equipment.units)
        - {(unit.bus, unit.id) for unit in units},
        star_buses=frozenset(equipment.star_buses),
        terminal_buses=equipment.terminal_buses,
    )


def _dc_id(place: int) -> str:
    """Longer than the two characters of a load's id, so that it is free on every bus."""
    return f"DC{place + 1}"


def _with_converter_voltage_control(case: Case, equipment: Equipment) -> Case:
    """Fix each converter that holds a voltage at the reactive power that the stored voltages ask of it."""
    if not equipment.dc_lines:
        return case
    shortfall, power, notes = stored_shortfall(case).imag, case.loads.power.copy(), list(case.notes)
    rows = iter(np.flatnonzero(case.loads.is_converter))
    for place, line in enumerate(equipment.dc_lines):
        ends = []
        for end in line.converters:
            row = next(rows)
            further = min(max(-shortfall[case.loads.bus[row]], end.q_min), end.q_max)
            shortfall[case.loads.bus[row]] += further
            power[row] += 1j * further
            drawn = power[row] * case.base_mva
            ends.append(f"{drawn.real:.1f} MW and {drawn.imag:.1f} Mvar at bus {end.bus}")
        notes.append(
            f"DC line {line.name!r} is entered as fixed loads {_dc_id(place)} of {', and '.join(ends)}."
        )
    return replace(case, loads=replace(case.loads, power=power), notes=tuple(notes))


def _name(device: Bus | Shunt | Branch | Unit | Load | Converter) -> str:
    match device:
        case Bus():
            return f"bus {device.number}"
        case Shunt():
            return f"the shunt at bus {device.bus}"
        case Branch():
            return f"branch {device.from_bus}-{device.to_bus} circuit {device.circuit}"
        case Unit():
            return f"generator {device.id} at bus {device.bus}"
        case Load():
            return f"load {device.id} at bus {device.bus}"
        case Converter():
            return f"the DC converter at bus {device.bus}"


def _check_values(equipment: Equipment, path: Path) -> None:
    if not 0 < equipment.frequency < math.inf:
        raise InputError(f"{path} has a base frequency of {equipment.frequency}. Give 50 or 60.")
    running = [unit for unit in equipment.units if unit.running]
    devices: list[Bus | Shunt | Branch | Unit | Load | Converter]
    devices = [*equipment.buses, *equipment.shunts, *equipment.branches, *running, *equipment.loads]
    devices += [end for line in equipment.dc_lines for end in line.converters]
    for device in devices:
        for field, value in zip(device._fields, device, strict=True):
            if not isinstance(value, float | complex) or cmath.isfinite(value):
                continue
            if cmath.isnan(value) or field not in _MAY_BE_INFINITE:
                raise InputError(
                    f"{path}: the {field} of {_name(device)} is not a finite number. Correct it."
                )
    for branch in equipment.branches:
        if branch.from_bus == branch.to_bus:
            raise InputError(f"{path}: {_name(branch)} joins a bus to itself. Correct it or switch it off.")
    for unit in running:
        if unit.base_mva < 0:
            raise InputError(f"{path}: {_name(unit)} has a negative MBASE. Give its rating in MVA.")


def _unique_ids(devices: Sequence[Branch | Load], notes: list[str]) -> tuple[str, ...]:
    """Return the ids, with the lowest free number for each one that is repeated at its place."""
    keys: list[tuple[Hashable, str]] = [
        (frozenset((device.from_bus, device.to_bus)), device.circuit)
        if isinstance(device, Branch)
        else (device.bus, device.id)
        for device in devices
    ]
    taken, seen = set(keys), set()
    ids, renamed = [], []
    for device, (place, name) in zip(devices, keys, strict=True):
        if (place, name) in seen:
            name = next(str(number) for number in count(1) if (place, str(number)) not in taken)
            taken.add((place, name))
            renamed.append(f"{_name(device)} as {name}")
        seen.add((place, name))
        ids.append(name)
    if renamed:
        notes.append(f"Devices that repeat an id are kept under a new one: {listed(renamed)}.")
    return tuple(ids)


def _two_ports(branches: list[Branch], notes: list[str]) -> Complexes:
    admittance = np.empty((len(branches), 2, 2), complex)
    ties = []
    for two_port, branch in zip(admittance, branches, strict=True):
        is_tie = abs(branch.impedance) < _ZERO_IMPEDANCE
        if is_tie:
            ties.append(_name(branch))
        series, tap = 1 / (_TIE_IMPEDANCE if is_tie else branch.impedance), branch.tap
        two_port[0] = (series + branch.from_shunt) / abs(tap) ** 2, -series / tap.conjugate()
        two_port[1] = -series / tap, series + branch.to_shunt
    if ties:
        notes.append(
            f"Branches of zero impedance get a reactance of {_TIE_IMPEDANCE.imag:g} pu: {listed(ties)}."
        )
    return admittance

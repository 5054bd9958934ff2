"""What a PSS/E generator record holds beyond the unit's output: defaults, control modes and a step-up."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from gridsieve.errors import InputError, listed
from gridsieve.grid.equipment import Branch, Bus, Equipment, Unit
from gridsieve.grid.raw_layout import Line, RawLayout

_DEFAULT_LIMIT = 9999.0
_IREG_FIELD = 7


def complete_units(
    equipment: Equipment, fields: Sequence[Mapping[str, float]], layout: RawLayout, path: Path
) -> None:
    """Add to each unit its `fields`, by PSS/E's names in lower case. Those at their default may be absent."""
    for place, (given, line) in enumerate(zip(fields, layout.sections["GENERATOR"], strict=True)):
        unit = _with_default_limits(equipment.units[place], line, layout.version, equipment.base_mva)
        unit = unit._replace(source_impedance=complex(given.get("zr", 0), given.get("zx", 1)))
        if unit.running:
            unit = _with_power_factor(unit, given.get("wmod", 0), given.get("wpf", 1), line, path)
        equipment.units[place] = unit

    buses = {bus.number: bus for bus in equipment.buses}
    _apply_swing_bus_rules(equipment, buses, layout.sections["GENERATOR"])
    for place, (given, line) in enumerate(zip(fields, layout.sections["GENERATOR"], strict=True)):
        unit, ratio = equipment.units[place], given.get("gtap", 1)
        impedance = complex(given.get("rt", 0), given.get("xt", 0))
        if impedance and unit.running and buses[unit.bus].kind != "ISOLATED":
            if not ratio > 0:
                raise InputError(f"{path} line {line.number}: GTAP is {ratio:g}. Give a ratio above zero.")
            equipment.units[place] = _behind_step_up(equipment, unit, buses[unit.bus], impedance, ratio)
    if equipment.terminal_buses:
        _move_swing_buses(equipment)
        moves = (f"gen {bus} id {name} to {new}" for (bus, name), new in equipment.terminal_buses.items())
        equipment.notes.append(
            "Units whose record holds their step-up transformer (RT, XT) move to a bus of their own behind "
            f"it, by which columns name them: {listed(moves, most=len(equipment.units))}."
        )


def _with_default_limits(unit: Unit, line: Line, version: int, base_mva: float) -> Unit:
    # powerio reads a limit that is left out as zero. Version 35 has one more field ahead of PT.
    p_max_field = 17 if version >= 35 else 16
    unlimited = _DEFAULT_LIMIT / base_mva
    return unit._replace(
        q_max=unit.q_max if line.field(4) else unlimited,
        q_min=unit.q_min if line.field(5) else -unlimited,
        p_max=unit.p_max if line.field(p_max_field) else unlimited,
        p_min=unit.p_min if line.field(p_max_field + 1) else -unlimited,
    )


def _with_power_factor(unit: Unit, mode: float, factor: float, line: Line, path: Path) -> Unit:
    """Renewable plants: WMOD 2 takes its reactive limits from the power factor, and 3 its reactive output."""
    if mode not in (2, 3):
        return unit
    if not 0 < abs(factor) <= 1:
        raise InputError(f"{path} line {line.number}: WPF is {factor}. Give a value from -1 to 1, not 0.")
    reactive = unit.power.real * math.sqrt(1 - factor**2) / factor
    if mode == 2:
        return unit._replace(q_min=-abs(reactive), q_max=abs(reactive))
    return unit._replace(
        power=complex(unit.power.real, reactive), q_min=reactive, q_max=reactive, regulates=False
    )


def _apply_swing_bus_rules(equipment: Equipment, buses: Mapping[int, Bus], lines: list[Line]) -> None:
    """PSS/E has no remote control from a swing bus, nor of a bus that is not of type 1 or 2."""
    local = set()
    for place, (unit, line) in enumerate(zip(equipment.units, lines, strict=True)):
        own, target = buses[unit.bus], buses[unit.regulated_bus]
        # powerio drops an IREG that the file has no bus for.
        missing = own is target and line.field(_IREG_FIELD).lstrip("0") not in ("", str(unit.bus))
        if missing or (own is not target and (own.kind == "REF" or target.kind in ("REF", "ISOLATED"))):
            v_set = abs(own.voltage) if own.kind == "REF" else unit.v_set
            equipment.units[place] = unit._replace(regulated_bus=unit.bus, v_set=v_set)
            local |= {unit.bus} if unit.running else set()
    if local:
        equipment.notes.append(
            "Generators on a swing bus, or whose IREG is a swing bus or out of service, regulate their own "
            f"bus, at buses {listed(sorted(local))}."
        )


def _behind_step_up(equipment: Equipment, unit: Unit, bus: Bus, impedance: complex, ratio: float) -> Unit:
    """The record's output and limits are those at its bus, on the high side, which it goes on regulating."""
    rating = unit.base_mva / equipment.base_mva
    impedance /= rating
    inside = (bus.voltage or 1) / ratio

    def losses(reactive: float) -> complex:
        return impedance * abs(complex(unit.power.real, reactive) / inside) ** 2

    def limit(reactive: float) -> float:
        """Beyond the unit's rating a limit is a placeholder, whose losses would outgrow it."""
        return reactive + losses(min(max(reactive, -rating), rating)).imag

    voltage = inside + impedance * (unit.power / inside).conjugate()
    like = bus._replace(kind="PV") if bus.kind == "REF" else bus
    terminal = equipment.add_bus(like._replace(name=f"GEN {bus.number} {unit.id}", voltage=voltage))
    equipment.branches.append(Branch(bus.number, terminal, "1", impedance, math.inf, tap=ratio))
    equipment.terminal_buses[unit.bus, unit.id] = terminal
    lost = losses(unit.power.imag)
    return unit._replace(
        bus=terminal,
        power=unit.power + lost,
        p_max=unit.p_max + lost.real,
        q_min=limit(unit.q_min),
        q_max=limit(unit.q_max),
    )


def _move_swing_buses(equipment: Equipment) -> None:
    """A swing bus that has lost all its units to their own buses hands its role to the largest of them."""
    place = {bus.number: index for index, bus in enumerate(equipment.buses)}
    capacity = {unit.bus: unit.p_max for unit in equipment.units if unit.running}
    by_size = sorted(equipment.terminal_buses.items(), key=lambda move: -capacity[move[1]])
    for (number, _), terminal in by_size:
        high, low = equipment.buses[place[number]], equipment.buses[place[terminal]]
        if high.kind == "REF" and number not in capacity:
            equipment.buses[place[number]] = high._replace(kind="PQ")
            equipment.buses[place[terminal]] = low._replace(kind="REF")

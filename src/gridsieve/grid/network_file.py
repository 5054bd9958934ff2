"""Read .raw and .m files through powerio. No other module knows that library."""

import cmath
import io
import json
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import powerio

from gridsieve.errors import InputError
from gridsieve.grid.case_text import device_id, read_text
from gridsieve.grid.dc_lines import SECTIONS as DC_SECTIONS
from gridsieve.grid.dc_lines import read_dc_lines
from gridsieve.grid.equipment import Branch, Bus, Converter, DcLine, Equipment, Load, Shunt, Unit
from gridsieve.grid.matpower_text import plain_tables
from gridsieve.grid.network_checks import check_raw_sections
from gridsieve.grid.raw_layout import Line, read_layout
from gridsieve.grid.raw_transformers import spelled_out
from gridsieve.grid.raw_units import complete_units

Record = dict[str, Any]
"""A piece of powerio's serialised form, the only view that holds load ids and ZIP parts."""

_UNIT_FIELDS = ("zr", "zx", "rt", "xt", "gtap", "wmod", "wpf")
_METERED_END = re.compile(r"^(\s*\d+[\s,]+)-")  # converted files keep the old mark, a negative second bus


def read_network(path: Path) -> Equipment:
    """Return the equipment in a PSS/E .raw or MATPOWER .m file."""
    suffix = path.suffix.lower()
    if suffix not in (".raw", ".m"):
        raise InputError(
            f"Cannot read {path} as a case. Give ieee39, ieee118, a PSS/E .raw file or a MATPOWER .m file."
        )
    text = read_text(path)
    return _read_raw(text, path) if suffix == ".raw" else _read_matpower(text, path)


def _read_raw(text: str, path: Path) -> Equipment:
    layout = read_layout(text, path)
    check_raw_sections(layout, path)
    lines = [line for section in layout.sections.values() for line in section]
    notes: list[str] = []
    for_powerio: dict[str, list[Line]]
    for_powerio = layout.sections | {section: [] for section in (*DC_SECTIONS, "MULTI-TERMINAL DC")}
    for_powerio["TRANSFORMER"] = spelled_out(layout, path, notes)
    for_powerio["BRANCH"] = [
        line._replace(text=_METERED_END.sub(r"\1", line.text)) for line in layout.sections["BRANCH"]
    ]
    network = _parse(
        replace(layout, sections=for_powerio).labelled_text(), "psse", path, [layout.header, *lines]
    )
    details = network.get("detailed_connectivity") or {}
    if any(switch["open"] for switch in details.get("switches", [])):
        raise InputError(
            f"{path} has open switches in its substation data, which may split buses and are not modelled. "
            "Export the case in bus-branch form, as version 33."
        )

    # powerio leaves out an id of 1.
    def ids(kind: str) -> list[str]:
        return [device_id(record["extras"].get("id", "")) for record in network[kind]]

    generator_lines = layout.sections["GENERATOR"]
    equipment = _equipment(
        network, ids("branches"), [device_id(g.field(1)) for g in generator_lines], ids("loads")
    )
    properties = {
        entry["component"]["local_id"]: entry["properties"]
        for entry in details.get("component_metadata", [])
        if entry["component"]["component_type"] == "generator"
    }
    equipment.notes += notes
    equipment.dc_lines = read_dc_lines(layout, equipment, path)
    equipment.branches += [_closed_switch(switch) for switch in network["switches"] if switch["closed"]]
    for transformer in network["transformers_3w"]:
        _add_star(equipment, transformer.get("value", transformer))
    # powerio keeps these apart from the generator, and lists only values other than the default.
    listings = [properties.get(unit["uid"], {}) for unit in network["generators"]]
    fields = [
        {name: float(listing[f"psse_{name}"]) for name in _UNIT_FIELDS if f"psse_{name}" in listing}
        for listing in listings
    ]
    complete_units(equipment, fields, layout, path)
    return equipment


def _read_matpower(text: str, path: Path) -> Equipment:
    network = _parse(plain_tables(text, path), "matpower", path, [])
    equipment = _equipment(
        network,
        circuits=_by_position(frozenset((line["from"], line["to"])) for line in network["branches"]),
        unit_ids=_by_position(unit["bus"] for unit in network["generators"]),
        load_ids=_by_position(load["bus"] for load in network["loads"]),
    )
    equipment.dc_lines = [
        _dc_line(line, equipment.base_mva) for line in network["hvdc"] if line["in_service"]
    ]
    return equipment


def _dc_line(line: Record, base: float) -> DcLine:
    """MATPOWER derives what arrives from the losses, and counts reactive power as injected."""
    arriving = line["pf"] * (1 - line["loss1"]) - line["loss0"]
    sending = Converter(line["from"], complex(line["pf"], -line["qf"]) / base)
    return DcLine(line["uid"], [sending, Converter(line["to"], -complex(arriving, line["qt"]) / base)])


def _parse(text: str, file_format: str, path: Path, lines: list[Line]) -> Record:
    try:
        module = powerio.parse(io.StringIO(text), format=file_format, name=path.name)
        serialised = powerio.serialize(module).text
    except powerio.PowerIOError as error:
        cause = re.sub(r"^[A-Z_.]+: (PSS/E \.raw read error: )?", "", str(error))
        raise InputError(
            f"{path}{_locate(cause, lines)}: {cause}. Correct the file or export it again."
        ) from None
    assert serialised is not None
    for diagnostic in module.diagnostics:
        if diagnostic.code == "READ.PSSE.REFERENCE_DROPPED" and "impedance correction" in diagnostic.message:
            missing = diagnostic.message.partition(";")[0]
            raise InputError(f"{path}: {missing}. Add the table, or set TAB to 0.")

    def restore_numbers(record: Record) -> Record:
        # JSON has no infinity or NaN, so powerio writes them as words.
        words = ("Infinity", "-Infinity", "NaN")
        return record | {
            key: float(value) for key, value in record.items() if value in words and key not in ("name", "id")
        }

    return json.loads(serialised, object_hook=restore_numbers)["value"]["data"]


def _locate(cause: str, lines: list[Line]) -> str:
    """Find the line of a bad field, which powerio reports by column and text alone."""
    if bad := re.match(r'field (\d+) "(.*)"', cause):
        return next((f" line {line.number}" for line in lines if line.field(int(bad[1])) == bad[2]), "")
    return ""


def _by_position(places: Iterable[Hashable]) -> list[str]:
    """Number the devices at each place from 1. Those that are off count, so that ids survive an outage."""
    seen: Counter[Hashable] = Counter()
    ids = []
    for place in places:
        seen[place] += 1
        ids.append(str(seen[place]))
    return ids


def _equipment(network: Record, circuits: list[str], unit_ids: list[str], load_ids: list[str]) -> Equipment:
    base = network["base_mva"]
    return Equipment(
        base_mva=base,
        frequency=network["base_frequency"],
        buses=[
            Bus(
                bus["id"],
                (bus.get("name") or "").strip(),
                bus["base_kv"],
                bus["area"],
                bus["kind"],
                _phasor(bus["vm"], bus["va"]),
            )
            for bus in network["buses"]
        ],
        shunts=[
            Shunt(shunt["bus"], complex(shunt["g"], shunt["b"]) / base)
            for shunt in network["shunts"]
            if shunt["in_service"]
        ],
        branches=[
            _branch(branch, circuit, base)
            for branch, circuit in zip(network["branches"], circuits, strict=True)
            if branch["in_service"]
        ],
        units=[_unit(unit, name, base) for unit, name in zip(network["generators"], unit_ids, strict=True)],
        loads=[
            _load(load, name, base)
            for load, name in zip(network["loads"], load_ids, strict=True)
            if load["in_service"]
        ],
    )


def _phasor(magnitude: float, degrees: float) -> complex:
    return cmath.rect(magnitude, math.radians(degrees)) if math.isfinite(degrees) else complex(math.nan)


def _rating(record: Record, base: float) -> float:
    return record["rate_a"] / base if record["rate_a"] > 0 else math.inf


def _branch(branch: Record, circuit: str, base: float) -> Branch:
    # powerio has folded line-end shunts and the magnetising admittance into these, behind the tap.
    ends = branch["charging"] or {"g_fr": 0, "b_fr": branch["b"] / 2, "g_to": 0, "b_to": branch["b"] / 2}
    ratio = branch["tap"] or 1.0
    correction = _correction(branch["extras"].get("impedance_correction"), ratio, branch["shift"])
    return Branch(
        branch["from"],
        branch["to"],
        circuit,
        complex(branch["r"], branch["x"]) * correction,
        _rating(branch, base),
        tap=_phasor(ratio, branch["shift"]),
        from_shunt=complex(ends["g_fr"], ends["b_fr"]),
        to_shunt=complex(ends["g_to"], ends["b_to"]),
    )


def _correction(table: Record | None, ratio: float, shift: float) -> complex:
    """The factor on a winding's impedance at its ratio or its phase shift."""
    if not table:
        return 1
    values = [point["value"] for point in table["points"]]
    factors = [complex(point["factor_re"], point["factor_im"]) for point in table["points"]]
    return complex(np.interp(ratio if table["variable"] == "ratio" else shift, values, factors))


def _closed_switch(switch: Record) -> Branch:
    extras = switch["extras"]
    circuit = device_id(extras.get("psse_ckt", ""))
    return Branch(switch["from"], switch["to"], circuit, 1j * extras.get("psse_xpu", 0), math.inf)


def _unit(unit: Record, name: str, base: float) -> Unit:
    return Unit(
        bus=unit["bus"],
        id=name,
        running=unit["in_service"],
        power=complex(unit["pg"], unit["qg"]) / base,
        p_min=unit["pmin"] / base,
        p_max=unit["pmax"] / base,
        q_min=unit["qmin"] / base,
        q_max=unit["qmax"] / base,
        regulates=True,
        regulated_bus=unit["regulated_bus"] or unit["bus"],
        v_set=unit["vg"],
        base_mva=unit["mbase"] or base,
        source_impedance=0,
    )


def _load(load: Record, name: str, base: float) -> Load:
    parts = load["voltage_model"]
    if not parts:
        return Load(load["bus"], name, complex(load["p"], load["q"]) / base, 0, 0)
    # powerio has already turned PSS/E's YQ, which is negative for an inductive load, into power drawn.
    power, current, impedance = (
        complex(parts[f"p_constant_{part}"], parts[f"q_constant_{part}"]) / base
        for part in ("power", "current", "impedance")
    )
    return Load(load["bus"], name, power, current, impedance)


def _add_star(equipment: Equipment, transformer: Record) -> None:
    """Enter a three-winding transformer as three branches to a new bus at its star point."""
    if not transformer["in_service"]:
        return
    windings, extras = transformer["windings"], transformer["extras"]
    name = "-".join(str(winding["bus"]) for winding in windings)
    circuit = device_id(extras.get("id", ""))
    first = next(bus for bus in equipment.buses if bus.number == windings[0]["bus"])
    voltage = _phasor(transformer["star_vm"], transformer["star_va"])
    star = equipment.add_bus(first._replace(name=f"STAR {name}", kind="PQ", voltage=voltage))
    equipment.star_buses.add(star)
    equipment.notes.append(
        f"Bus {star} is the star point of three-winding transformer {name} circuit {circuit}."
    )

    z12, z23, z31 = (complex(pair["r"], pair["x"]) for pair in transformer["z"])
    legs = [(z12 + z31 - z23) / 2, (z12 + z23 - z31) / 2, (z23 + z31 - z12) / 2]
    # The magnetising admittance is at the first winding's bus, so it is referred through that tap.
    shunts = [complex(transformer["mag_g"], transformer["mag_b"]) * windings[0]["tap"] ** 2, 0, 0]
    in_service = extras.get("winding_in_service", [True] * 3)
    tables = extras.get("impedance_correction", [None] * 3)
    for winding, leg, shunt, closed, table in zip(windings, legs, shunts, in_service, tables, strict=True):
        if closed:
            leg *= _correction(table, winding["tap"], winding["shift"])
            tap = _phasor(winding["tap"], winding["shift"])
            rating = _rating(winding, equipment.base_mva)
            equipment.branches.append(Branch(winding["bus"], star, circuit, leg, rating, tap, shunt))

"""Bind a case's .dyr records to models and machines, and check their parameters."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import gridsieve.dynamics.models  # noqa: F401  (importing declares the models)
from gridsieve.dynamics.converter import is_converter, plant_model
from gridsieve.dynamics.declaration import (
    ELECTRICAL_CONTROL,
    EXCITER,
    MACHINE,
    MODELS,
    PLANT_CONTROL,
    ROLES,
    STABILISER,
    Model,
    Place,
    Role,
    trace,
)
from gridsieve.dynamics.folding import Folding
from gridsieve.dynamics.meters import Meters, find_meters, is_metered
from gridsieve.dynamics.signals import Signal, Varies, evaluate
from gridsieve.dynamics.stabilising import bus_reading, reads_a_bus
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, DynamicRecord, Floats, Indices
from gridsieve.grid.dyr import parse_number
from gridsieve.grid.names import unit_label

_PLANT_ROLES = (MACHINE, ELECTRICAL_CONTROL, PLANT_CONTROL)
_USER_HEADER = 7  # the model's name, then IC, IT, NI, NC, NS and NV


@dataclass(frozen=True, eq=False)
class Group:
    """All devices of one model."""

    model: Model
    machines: Indices
    """Positions in `Binding.units`."""
    records: tuple[DynamicRecord, ...]
    by_device: dict[Signal, Any]
    """The parameters and the other inputs that are fixed for a device, and what follows from them."""
    meters: Meters | None
    """For stabilisers that read a bus, and for converters, whose `model` includes their controls."""

    def device(self, position: int) -> str:
        return _device(self.records[position])


@dataclass(frozen=True, eq=False)
class Binding:
    units: Indices
    """The generator behind each machine. The others are netted as load."""
    groups: tuple[Group, ...]
    """In the order in which they run."""
    models: dict[str, int]
    """How many records of each model are in use."""
    unmodelled: tuple[str, ...]
    notes: tuple[str, ...]


def bind(case: Case, allow_unmodelled: bool) -> Binding:
    by_unit, unmodelled = _records_by_unit(case)
    _refuse_unmodelled(case, by_unit, unmodelled, allow_unmodelled)
    units = [unit for unit, records in enumerate(by_unit) if MACHINE in records]
    members: dict[Model, dict[int, list[DynamicRecord]]] = defaultdict(dict)
    remarks: dict[str, list[str]] = defaultdict(list)
    used: Counter[str] = Counter()
    for machine, unit in enumerate(units):
        records = {}
        for role, record in by_unit[unit].items():
            if reason := _without_effect(role, by_unit[unit]):
                remarks[reason].append(unit_label(case, unit))
            else:
                records[role] = record
        used.update(record.model for record in records.values())
        if is_converter(MODELS[records[MACHINE].model]):
            plant = [records[role] for role in _PLANT_ROLES if role in records]
            members[plant_model(*(MODELS[record.model] for record in plant))][machine] = plant
        else:
            for record in records.values():
                members[_variant_for(record)][machine] = [record]
    ordered = sorted(members, key=lambda model: ROLES.index(model.role))
    groups = tuple(_group(case, model, members[model], np.array(units)) for model in ordered)
    for group in groups:
        for missing in group.meters.missing if group.meters else ():
            remarks["A control measures at its own terminal, since what it names is not in service"].append(
                missing
            )
    notes = tuple(f"{reason}: {listed(labels)}." for reason, labels in remarks.items())
    return Binding(np.array(units), groups, dict(used), tuple(unmodelled), notes)


def _records_by_unit(case: Case) -> tuple[list[dict[Role, DynamicRecord]], list[str]]:
    units = case.generators
    numbers = case.buses.number[units.bus].tolist()
    unit_of: dict[tuple[int | None, str], int] = {
        key: n for n, key in enumerate(zip(numbers, units.id, strict=True))
    }
    by_unit: list[dict[Role, DynamicRecord]] = [{} for _ in numbers]
    ids_at: dict[int | None, list[str]] = defaultdict(list)
    for bus, name in unit_of:
        ids_at[bus].append(name)
    unmodelled = []
    for record in map(_by_own_name, case.records):
        unit = unit_of.get((record.bus, record.id))
        if record.model not in MODELS:
            owner = f"at {record.where}" if unit is None else f"of {unit_label(case, unit)}"
            unmodelled.append(f"{record.model} {owner}")
            continue
        if record.bus is None:
            raise InputError(f"{record.where}: {record.model} needs the number of its bus first. Correct it.")
        if unit is None:
            ids = ids_at.get(record.bus)
            cause = f"that bus has the units {listed(ids)}" if ids else f"it has no unit at bus {record.bus}"
            unmodelled.append(f"{_device(record)} matches no unit of {case.name}: {cause}")
            continue
        role = MODELS[record.model].role
        if earlier := by_unit[unit].get(role):
            raise InputError(
                f"{_device(record)} is a second {role.name} for that unit, after the {earlier.model} "
                f"at {earlier.where}. Remove one of them."
            )
        by_unit[unit][role] = record
        unmodelled += [f"{part} by {record.model} of {unit_label(case, unit)}" for part in _omitted(record)]
    unmodelled += [
        f"{unit_label(case, unit)} has no record of a known machine model"
        for unit, records in enumerate(by_unit)
        if MACHINE not in records
    ]
    return by_unit, unmodelled


def _omitted(record: DynamicRecord) -> list[str]:
    model = MODELS[record.model]
    omissions = () if model.role in _PLANT_ROLES else trace(model).omissions
    return [part for condition, part in omissions if evaluate(condition, _values(record))]


def _by_own_name(record: DynamicRecord) -> DynamicRecord:
    """PSS/E wraps a user-written model's name and values in a USRMDL record."""
    if record.model != "USRMDL" or len(record.values) < _USER_HEADER:
        return record
    return replace(record, model=record.values[0].strip().upper(), values=record.values[_USER_HEADER:])


def _refuse_unmodelled(
    case: Case, by_unit: list[dict[Role, DynamicRecord]], unmodelled: list[str], allowed: bool
) -> None:
    if not case.records:
        raise InputError(f"{case.name} has no dynamic data: no machine has a record. Give a file with --dyr.")
    has_machine = [
        MACHINE in records and not is_converter(MODELS[records[MACHINE].model]) for records in by_unit
    ]
    powered = set(case.buses.island[case.generators.bus[has_machine]].tolist())
    can_go_on = powered == set(case.buses.island.tolist())
    if unmodelled and not (allowed and can_go_on):
        shown = "".join(f"\n  {line}" for line in unmodelled[:40])
        more = f"\n  and {len(unmodelled) - 40} more" if len(unmodelled) > 40 else ""
        remedy = (
            "--allow-unmodelled goes on, holding such a control constant and netting such a unit as load."
            if can_go_on
            else "Each island needs at least one synchronous machine of a known model."
        )
        raise InputError(
            f"{case.dynamics_file or case.name} leaves this unmodelled:{shown}{more}\n"
            f"The known models are {', '.join(sorted(MODELS))}, and --models adds your own. {remedy}"
        )
    if not can_go_on:
        buses = case.buses.number[~np.isin(case.buses.island, list(powered))]
        raise InputError(
            f"The island of buses {listed(buses)} in {case.name} has converters but no synchronous machine "
            "for them to follow. Give it one (GENCLS with H = 0 is an infinite bus), or take its units out."
        )


def _without_effect(role: Role, records: dict[Role, DynamicRecord]) -> str | None:
    machine = records[MACHINE].model
    if role is MACHINE:
        return None
    if is_converter(MODELS[machine]) != (role in _PLANT_ROLES):
        return f"{records[role].model} has no effect on a {machine}"
    if role is PLANT_CONTROL and ELECTRICAL_CONTROL not in records:
        return "A plant control has no effect without an electrical control"
    if role in (EXCITER, STABILISER) and machine == "GENCLS":
        return f"A classical machine has no field winding, so its {role.name} has no effect"
    if role is STABILISER and EXCITER not in records:
        return "A stabiliser has no effect without an exciter"
    return None


def _variant_for(record: DynamicRecord) -> Model:
    model = MODELS[record.model]
    return bus_reading(model) if model.role is STABILISER and reads_a_bus(model, _values(record)) else model


def _values(record: DynamicRecord) -> dict[Signal, Any]:
    return dict(zip(MODELS[record.model].parameters, _parameters(record), strict=True))


def _group(case: Case, model: Model, members: dict[int, list[DynamicRecord]], units: Indices) -> Group:
    machines, records = np.array(list(members)), tuple(device[0] for device in members.values())
    values = np.array(
        [np.concatenate([_parameters(record) for record in device]) for device in members.values()]
    )
    by_device: dict[Signal, Any] = dict(zip(model.parameters, values.T[:, :, None], strict=True))
    source = case.generators.source_impedance[units[machines], None]
    given = {
        "source_resistance": source.real,
        "source_reactance": source.imag,
        "base_mva": case.generators.base_mva[units[machines], None],
        "radians_per_second": 2 * math.pi * case.frequency,
    }
    meters = find_meters(case, units[machines], list(members.values())) if is_metered(model) else None
    equations = trace(model)
    for name, column in (given | (meters.coefficients if meters else {})).items():
        if name in equations.inputs:
            by_device[equations.inputs[name]] = column
    for condition, message in equations.requirements:
        met = np.broadcast_to(evaluate(condition, dict(by_device)), (len(records), 1))
        if not met.all():
            raise InputError(f"{_device(records[np.argmin(met)])}: {message}. Correct the record.")
    # Worked out here, these need not be for every batch of scenarios.
    for signal in Folding(frozenset()).needed_for(equations.outputs.values()):
        if signal.varies <= Varies.BY_DEVICE:
            evaluate(signal, by_device)
    return Group(model, machines, records, by_device, meters)


def _parameters(record: DynamicRecord) -> Floats:
    model = MODELS[record.model]
    names = [parameter.name for parameter in model.parameters]
    if len(record.values) != len(names):
        raise InputError(
            f"{_device(record)} has {len(record.values)} values where {len(names)} are needed "
            f"({', '.join(names)}). Check the record, and that it ends with a slash."
        )
    values = np.zeros(len(names))
    for place, (parameter, text) in enumerate(zip(model.parameters, record.values, strict=True)):
        if isinstance(parameter, Place) and parameter.site == "circuit":
            continue
        try:
            values[place] = value = parse_number(text)
        except ValueError:
            raise InputError(f"{_device(record)}: {parameter.name} is {text!r}, not a number.") from None
        if parameter.above is not None and value <= parameter.above:
            raise InputError(
                f"{_device(record)}: {parameter.name} must be above {parameter.above:g}, not {text}."
            )
        if parameter.at_least is not None and value < parameter.at_least:
            raise InputError(
                f"{_device(record)}: {parameter.name} must be at least {parameter.at_least:g}, not {text}."
            )
    return values


def _device(record: DynamicRecord) -> str:
    return f"{record.where}: {record.model} at bus {record.bus}, id {record.id}"

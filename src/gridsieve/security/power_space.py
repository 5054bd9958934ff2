"""The columns of a table of operating points: injections and flows, which are features, and set points."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Floats, Indices
from gridsieve.grid.names import device_columns, flow_columns
from gridsieve.grid.powerflow import (
    SetPoints,
    Solution,
    VoltagePoints,
    branch_flows,
    regulated_buses,
    stored_set_points,
    sum_by,
)
from gridsieve.security.columns import is_set_point
from gridsieve.security.sections import Sections, section_flows
from gridsieve.storage.tables import find_columns, numeric_columns

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PowerSpace:
    case: Case
    injecting: Indices
    features: list[str]
    set_points: list[str]
    voltages: list[str] = field(default_factory=list)
    """Voltage set points, where they vary."""
    sections: Mapping[str, list[str]] = field(default_factory=dict)
    """The flows that each one sums."""

    @cached_property
    def columns(self) -> list[str]:
        return [*self.features, *self.set_points, *self.voltages, *self.sections]

    @cached_property
    def _section_rows(self) -> list[Indices]:
        return [self.positions(flows) for flows in self.sections.values()]

    def positions(self, columns: Sequence[str]) -> Indices:
        return pd.Index(self.columns).get_indexer(pd.Index(columns))

    def with_voltages(self) -> Self:
        numbers = self.case.buses.number[regulated_buses(self.case)[0]]
        return replace(self, voltages=[f"Vset_{number}" for number in numbers])

    def with_sections(self, sections: Sections) -> Self:
        return replace(self, sections=section_flows(sections, self.features)) if sections else self

    def values(self, points: SetPoints, solution: Solution) -> Floats:
        """[column, point], in MW and Mvar. The slack's set point is what the power flow asks of it."""
        case, buses = self.case, len(self.case.buses.number)
        injected = sum_by(case.generators.bus, solution.generation, buses)
        injected = (injected - sum_by(case.loads.bus, solution.consumption, buses))[self.injecting]
        flows = branch_flows(case, solution.voltage).reshape(2 * len(case.branches.from_bus), len(points))
        generation = np.where(solution.solved, solution.generation.real, points.generation)
        parts = [
            injected.real,
            injected.imag,
            flows.real,
            flows.imag,
            generation,
            points.demand.real,
            points.demand.imag,
        ]
        if isinstance(points, VoltagePoints):
            parts.append(points.voltage / case.base_mva)
        values = np.concatenate([*parts, np.zeros((len(self.sections), len(points)))])
        values *= case.base_mva
        for row, flow_rows in enumerate(self._section_rows, len(values) - len(self.sections)):
            values[row] = values[flow_rows].sum(axis=0)
        return values

    def own_point(self) -> SetPoints:
        stored = stored_set_points(self.case)
        if not self.voltages:
            return stored
        return VoltagePoints(stored.generation, stored.demand, regulated_buses(self.case)[1][:, None])

    def suited_to(self, table: pd.DataFrame) -> Self:
        """With voltage set points, if the table has any."""
        has_voltages = any(str(name).strip().lower().startswith("vset") for name in table.columns)
        return self.with_voltages() if has_voltages else self

    def read_set_points(self, table: pd.DataFrame, source: str) -> SetPoints:
        """Set points that the table leaves out keep the case's values."""
        case, names = self.case, self.set_points + self.voltages
        found = find_columns(table, names, source)
        example = f"such as {self.set_points[0]}, which is Pgen, Pload or Qload, then the bus, then the id"
        if unknown := [name for name in table.columns if is_set_point(name) and name not in found.values()]:
            raise InputError(
                f"{source}: {case.name} has no set point {listed(unknown)}. Use names {example}."
            )
        if not found:
            raise InputError(f"{source} has no set point columns. Use names {example}.")
        if not len(table):
            raise InputError(f"{source} has no rows of operating points.")
        if left_out := [name for name in names if name not in found]:
            _log.info("These set points keep the case's values: %s.", listed(left_out, most=4))

        stored = stored_set_points(case)
        powers = [stored.generation, stored.demand.real, stored.demand.imag]
        own = [
            *(power * case.base_mva for power in powers),
            regulated_buses(case)[1][: len(self.voltages), None],
        ]
        values = np.concatenate(own).repeat(len(table), axis=1)
        values[pd.Index(names).get_indexer(pd.Index(list(found)))] = numeric_columns(
            table, list(found), source
        ).T
        *given, voltage = np.split(values, np.cumsum([len(power) for power in powers]))
        generation, active, reactive = (power / case.base_mva for power in given)
        if self.voltages:
            return VoltagePoints(generation, active + 1j * reactive, voltage)
        return SetPoints(generation, active + 1j * reactive)


@lru_cache(maxsize=8)
def power_space(case: Case) -> PowerSpace:
    injecting = np.union1d(case.generators.bus, case.loads.bus)
    injections = [f"{kind}_{number}" for kind in "PQ" for number in case.buses.number[injecting]]
    return PowerSpace(
        case,
        injecting,
        features=injections + flow_columns("P", case) + flow_columns("Q", case),
        set_points=[
            *device_columns("Pgen", case, case.generators),
            *device_columns("Pload", case, case.loads),
            *device_columns("Qload", case, case.loads),
        ],
    )

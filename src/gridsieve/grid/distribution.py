"""The operating points of a study: around the case or around snapshots, within the user's own ranges."""

from dataclasses import dataclass

import numpy as np

from gridsieve.grid.case import Case, Floats
from gridsieve.grid.operating_points import Sampling, dispatch, dispatch_limits, uniforms
from gridsieve.grid.powerflow import (
    SetPoints,
    Solution,
    VoltagePoints,
    base_solution,
    regulated_buses,
    solve,
    stored_set_points,
)
from gridsieve.grid.ranges import Ranges

# Of the draw of a load in an area. Were they all drawn apart, the area's total would hardly move.
_COMMON_SHARE = 0.8


@dataclass(frozen=True)
class Distribution:
    case: Case
    sampling: Sampling
    ranges: Ranges
    snapshots: SetPoints | None = None

    @property
    def varies_voltages(self) -> bool:
        return isinstance(self.snapshots, VoltagePoints) or not np.isnan(self.ranges.voltage).all()

    def draw(self, count: int, rng: np.random.Generator, *, latin: bool = True) -> SetPoints:
        """A Latin hypercube, or independent points. Each load keeps its power factor."""
        case, ranges, spread = self.case, self.ranges, self.sampling.spread
        stored = stored_set_points(case).demand
        of_units, of_loads = np.split(
            uniforms(len(case.generators.bus) + len(stored), count, rng, latin), [len(case.generators.bus)]
        )
        centre = SetPoints(base_solution(case).generation.real, stored)
        if self.snapshots is not None:
            centre = self.snapshots.take(rng.integers(len(self.snapshots), size=count))
        if (grouped := ranges.group >= 0).any():
            common = uniforms(ranges.group.max() + 1, count, rng, latin)[ranges.group[grouped]]
            of_loads[grouped] += _COMMON_SHARE * (common - of_loads[grouped])

        scale = _within(ranges.scale, of_loads)
        demand = np.where(np.isnan(scale), centre.demand * (1 + spread * (2 * of_loads - 1)), stored * scale)
        firm, room = ~np.isnan(ranges.output[0, :, None]), spread * np.abs(centre.generation)
        low = np.where(firm, ranges.output[0, :, None], centre.generation - room)
        high = np.where(firm, ranges.output[1, :, None], centre.generation + room)
        generation = dispatch(case, dispatch_limits(case, self.sampling), (low, high), of_units, demand, firm)
        if not self.varies_voltages:
            return SetPoints(generation, demand)

        usual = centre.voltage if isinstance(centre, VoltagePoints) else regulated_buses(case)[1][:, None]
        voltage = _within(ranges.voltage, uniforms(len(usual), count, rng, latin))
        return VoltagePoints(generation, demand, np.where(np.isnan(voltage), usual, voltage))

    def solve(self, points: SetPoints) -> Solution:
        return solve(self.case, points, reactive_limits=self.sampling.limits)


def _within(span: Floats, uniform: Floats) -> Floats:
    return span[0, :, None] + (span[1] - span[0])[:, None] * uniform

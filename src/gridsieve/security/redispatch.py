"""Steer generation by the model's margins: the least move to security, and the highest secure transfer."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gridsieve.grid.case import Flags, Floats, Indices
from gridsieve.grid.operating_points import unit_limits
from gridsieve.grid.powerflow import SetPoints
from gridsieve.security.labelling import Labeller
from gridsieve.security.verdicts import Judge

_NUDGE, _SMALLEST_MOVE = 0.01, 1e-3  # per unit
_INSIDE, _SLACK_INSIDE = 0.005, 0.03  # of a unit's sampled range. The slack must still take up the losses.
_MOST_MOVES, _UNITS_EACH_WAY = 300, 6
_LONGEST_MOVE = 0.2  # of what the slope says is left, unless that is little
_BLEND = 0.2  # of the worst shortfall: contingencies this near it steer too
_KEPT_SHARES = (0.5, 0.7, 0.8)
_SCAN, _HALVINGS = 20, 8


@dataclass(frozen=True)
class Plans:
    points: SetPoints
    found: Flags
    limit: NDArray[np.object_]
    """What stopped a transfer from rising."""


class Dispatcher:
    """Moves units within their limits and the range in which the study has seen them."""

    def __init__(self, judge: Judge, labeller: Labeller, margin: float) -> None:
        self._judge, self._labeller, self._margin = judge, labeller, margin
        case, space = labeller.system.case, labeller.space
        self._features, units = space.positions(judge.features), len(case.generators.bus)
        self._island = case.buses.island[case.generators.bus]

        places = judge.positions(space.set_points[:units])
        p_min, p_max = unit_limits(case)
        low = np.maximum(judge.envelope.low[places, None] / case.base_mva, p_min)
        high = np.minimum(judge.envelope.high[places, None] / case.base_mva, p_max)
        inside = (high - low) * np.where(
            case.buses.is_slack[case.generators.bus, None], _SLACK_INSIDE, _INSIDE
        )
        self._low, self._high = low + inside, high - inside

        own = space.own_point().take(np.zeros(units + 1, np.int64))
        values = labeller.solve(
            replace(own, generation=own.generation + _NUDGE * np.eye(units, units + 1))
        ).values
        self._shifts = np.nan_to_num(values[:, :-1] - values[:, -1:])
        """[column, unit]: what a nudge of that unit, against the slack, does at the case's own point."""

    def least_moves(self, points: SetPoints, odds: Floats) -> Plans:
        """The units that help most change on the way, so each plan is partly taken back and made again."""
        best = self._greedy_moves(points, odds)
        start, generation = points.generation, best.points.generation
        moved = np.flatnonzero(best.found & (generation != start).any(axis=0))
        for share in _KEPT_SHARES if len(moved) else ():
            before, change = start[:, moved], (generation - start)[:, moved]
            partly = replace(points.take(moved), generation=before + share * change)
            again = self._greedy_moves(partly, odds[moved])
            size = np.abs(again.points.generation - before).sum(axis=0)
            better = again.found & (size < np.abs(change).sum(axis=0))
            generation[:, moved[better]] = again.points.generation[:, better]
        return best

    def _greedy_moves(self, points: SetPoints, odds: Floats) -> Plans:
        """Shift power from the unit that hurts most to the one that helps most, until `odds` are met."""
        points = replace(points, generation=points.generation.copy())
        found, moving = np.zeros(len(points), bool), np.arange(len(points))
        for _ in range(_MOST_MOVES):
            solved = self._labeller.solve(points.take(moving))
            values, output = solved.values[self._features].T, solved.solution.generation.real
            shortfall = self._shortfall(values, odds[moving])
            found[moving] = solved.feasible & (shortfall.max(axis=1) < 0)
            short = shortfall.max(axis=1) >= 0
            moving, output, shortfall = moving[short], output[:, short], shortfall[short]
            if not len(moving):
                break
            slopes = self._slopes(replace(points.take(moving), generation=output), values[short], shortfall)
            move = self._best_move(output, slopes, shortfall.max(axis=1))
            points.generation[:, moving] = output + move
            moving = moving[move.any(axis=0)]
        return Plans(points, found, np.full(len(points), "", object))

    def highest_transfers(self, points: SetPoints, odds: Floats, flows: Indices) -> Plans:
        """Raise the units behind a section and lower those beyond it, each by its room, or the other way.

        A secure point goes up until it first is not. Any other goes down until it first is.
        """
        output, effect = points.generation, self._shifts[flows].sum(axis=0)
        near = (self._island == self._island[np.abs(effect).argmax()])[:, None]
        sending = near & (effect[:, None] > (effect.max() + effect.min()) / 2)
        up, down = self._room(output)

        def full_shift(raised: Flags, lowered: Flags) -> Floats:
            rise, fall = up * raised, down * lowered
            total = np.minimum(rise.sum(axis=0), fall.sum(axis=0))
            return total * (rise / (rise.sum(axis=0) + 1e-12) - fall / (fall.sum(axis=0) + 1e-12))

        forward, backward = full_shift(sending, near & ~sending), full_shift(near & ~sending, sending)

        def shifted(share: Floats) -> SetPoints:
            return replace(points, generation=output + np.abs(share) * np.where(share > 0, forward, backward))

        def obstacle(share: Floats) -> NDArray[np.object_]:
            solved = self._labeller.solve(shifted(share))
            values = solved.values[self._features]
            shortfall = self._shortfall(values.T, odds)
            worst = np.array(self._judge.contingencies, object)[np.nan_to_num(shortfall).argmax(axis=1)]
            reason = np.where(np.isnan(self._judge.odds(values)), "the range of the study", "").astype(object)
            reason = np.where(shortfall.max(axis=1) >= 0, worst, reason)
            return np.where(solved.feasible, reason, solved.infeasibility)

        shares = np.linspace(-1, 1, 2 * _SCAN + 1)
        scan = np.array([obstacle(np.full(len(points), share)) for share in shares])
        secure, everyone = scan == "", np.arange(len(points))
        rising = _SCAN + np.cumprod(secure[_SCAN:], axis=0).sum(axis=0) - 1
        last = np.where(secure[_SCAN], rising, _SCAN - secure[_SCAN::-1].argmax(axis=0))
        beyond = np.minimum(last + 1, 2 * _SCAN)
        good, bad = shares[last], shares[beyond]
        for _ in range(_HALVINGS):
            holds = obstacle(middle := (good + bad) / 2) == ""
            good, bad = np.where(holds, middle, good), np.where(holds, bad, middle)
        limit = np.where(last == beyond, "the range of the units", scan[beyond, everyone])
        return Plans(shifted(good), secure[last, everyone], limit)

    def _shortfall(self, values: Floats, wanted_odds: Floats) -> Floats:
        """[point, contingency]: how much margin is lacking."""
        model = self._judge.model
        margin, odds = model.each(values)
        scale = np.divide(margin, odds, out=np.ones_like(margin), where=odds != 0)
        return np.maximum(wanted_odds[:, None] * scale, self._margin * model.timed) - margin

    def _slopes(self, points: SetPoints, values: Floats, shortfall: Floats) -> Floats:
        """[unit, point]: of the margins that are most lacking, or NaN for a unit that is not worth moving.

        The case's own sensitivities pick the likeliest units. Each of those then gets a power flow.
        """
        worst, everyone = shortfall.max(axis=1, keepdims=True), np.arange(len(points))
        weights = np.exp((shortfall - worst) / (_BLEND * worst + 1e-9))

        def blended(nudged: Floats) -> Floats:
            margins = self._judge.model.each(nudged.reshape(-1, values.shape[1]))[0]
            return (margins.reshape(-1, *weights.shape) * weights).sum(axis=2) / weights.sum(axis=1)

        tried = np.indices(points.generation.shape)[0]
        if len(tried) > 2 * _UNITS_EACH_WAY:
            rough, (up, down) = (
                blended(self._shifts[self._features].T[:, None] + values),
                self._room(points.generation),
            )
            raised = np.argsort(np.where(up > _SMALLEST_MOVE, -rough, np.inf), axis=0)
            lowered = np.argsort(np.where(down > _SMALLEST_MOVE, rough, np.inf), axis=0)
            tried = np.vstack([raised[:_UNITS_EACH_WAY], lowered[:_UNITS_EACH_WAY]])
        nudged = points.take(np.tile(everyone, len(tried)))
        nudged.generation[tried.ravel(), np.arange(tried.size)] += _NUDGE
        slopes = np.full(points.generation.shape, np.nan)
        slopes[tried, everyone] = blended(self._labeller.solve(nudged).values[self._features].T) - blended(
            values
        )
        return slopes / _NUDGE

    def _best_move(self, output: Floats, slopes: Floats, shortfall: Floats) -> Floats:
        """[unit, point]: a shift between two units of one island, or zeros where none helps."""
        (up, down), everyone = self._room(output), np.arange(len(shortfall))
        best, move = np.zeros(len(shortfall)), np.zeros_like(output)
        for island in np.unique(self._island):
            here = (self._island == island)[:, None] & ~np.isnan(slopes)
            helps = np.where(here & (up > _SMALLEST_MOVE), slopes, -np.inf)
            hurts = np.where(here & (down > _SMALLEST_MOVE), slopes, np.inf)
            raised, lowered, gain = (
                helps.argmax(axis=0),
                hurts.argmin(axis=0),
                helps.max(axis=0) - hurts.min(axis=0),
            )
            better = everyone[gain > best]
            raised, lowered, best[better] = raised[better], lowered[better], gain[better]
            left = shortfall[better] / gain[better]
            wanted = np.maximum(_LONGEST_MOVE * left, np.minimum(left, 5 * _NUDGE)) + _SMALLEST_MOVE
            amount = np.minimum(wanted, np.minimum(up[raised, better], down[lowered, better]))
            move[:, better] = 0
            move[raised, better], move[lowered, better] = amount, -amount
        return move

    def _room(self, output: Floats) -> tuple[Floats, Floats]:
        return np.maximum(self._high - output, 0), np.maximum(output - self._low, 0)

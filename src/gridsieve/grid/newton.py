"""Newton's power flow over lanes, in polar form, with reactive limits and remote voltage control."""

from typing import NamedTuple

from gridsieve.grid.case import Complexes, Flags, Floats
from gridsieve.grid.lanes import (
    LANES,
    Lanes,
    any_lane,
    block,
    blocks,
    broadcast,
    complexes,
    conj,
    imag,
    maximum,
    minimum,
    real,
    reals,
    rectangular,
    sqrt,
    squared_magnitude,
    where,
)
from gridsieve.grid.rotation import unit_phasor
from gridsieve.grid.sparse import Pattern, Unsigned, factor, substitute
from gridsieve.grid.workspace import copy_in, copy_out
from gridsieve.jobs.compiled import inner, kernel

TOLERANCE = 1e-8
_ITERATIONS = 50
_LAST_RELEASE = 25  # from here on a unit stays at its limit, which ends any cycle of switching
_NEAR = 0.02  # reactive limits are tested once a step is this small, in radians and per unit
_LONGEST_TURN, _LONGEST_STRETCH = 1.0, 0.3
_DIVERGED = 1e9
_PINNED = 1e20  # on the diagonal, it holds a variable without changing the pattern
# Reactive power per unit of voltage error. High enough for a remote control to settle as fast as Newton's
# method does, and low enough to leave half the digits of the factors, whatever the order of elimination.
_REMOTE_GAIN = 1e8
# A plant with next to no hold on the bus it regulates asks for reactive power this far beyond its limit.
_WILD_OVERSHOOT = 5.0


class Equations(NamedTuple):
    """The admittance matrix by entry, and what each bus holds."""

    row: Unsigned
    column: Unsigned
    slot: Unsigned
    admittance: Complexes
    is_slack: Flags
    regulated: Flags
    """By the bus's own units alone."""
    in_remote_control: Flags
    set_point: Unsigned
    """The bus's place among those whose voltage is held, from near or far."""
    q_min: Floats
    q_max: Floats


class RemoteControls(NamedTuple):
    """Buses that are regulated from elsewhere, each by one or more plants: the regulating units of a bus.

    A control's unknown is the change of its plants' reactive power from their stored dispatch. Each Newton
    step treats the control as a very high gain on its voltage error, which needs no further row or column,
    and adds what that gain asks for to the change, so that no error remains.
    """

    bus: Unsigned
    set_point: Unsigned
    least_change: Floats
    most_change: Floats
    first_plant: Unsigned
    """For each control, and one past the end."""
    plant_bus: Unsigned
    slot: Unsigned
    """Of the Jacobian's entry in the row of the plant and the column of the regulated bus."""
    stored: Floats
    share_of_fall: Floats
    share_of_rise: Floats


class Layout(NamedTuple):
    """First rows in the workspace. Those up to `solved` are exchanged with the caller."""

    voltage: int
    fixed_demand: int
    current_demand: int
    impedance_demand: int
    supplied: int
    """What the slack and the regulating units must add for each bus to balance."""
    v_set: int
    at_limit: int
    """For each set point: 1 where its units are at their upper reactive limit, and -1 at their lower."""
    solved: int
    remote_change: int
    correction: int
    jacobian: int
    end: int


@kernel
def solve_table(
    pattern: Pattern, equations: Equations, remote: RemoteControls, rows: Layout, table: Floats, work: Floats
) -> None:
    for first in range(0, table.shape[1], LANES):
        copy_in(table, first, work)
        _solve_block(pattern, equations, remote, rows, work)
        copy_out(work, first, table)


@inner
def _solve_block(
    pattern: Pattern, equations: Equations, remote: RemoteControls, rows: Layout, work: Floats
) -> None:
    voltage, correction = complexes(work, rows.voltage), complexes(work, rows.correction)
    jacobian = blocks(work, rows.jacobian)
    near = broadcast(False)
    for iteration in range(_ITERATIONS):
        _network_power(equations, rows, work)
        release = near & (iteration < _LAST_RELEASE)
        mismatch = _bus_equations(equations, rows, work, near, release)
        mismatch = maximum(mismatch, _remote_equations(remote, rows, work, release))
        solved = near & (mismatch < TOLERANCE)
        reals(work, rows.solved)[0] = where(solved, 1.0, 0.0)
        moving = ~solved & (mismatch < _DIVERGED)
        if not any_lane(moving):
            return
        factor(pattern, jacobian)
        substitute(pattern, jacobian, correction)
        moving = moving & ~_step_remote_controls(remote, rows, work, moving)
        longest = broadcast(0.0)
        for bus in range(len(pattern.order)):
            turn = minimum(maximum(real(correction[bus]), -_LONGEST_TURN), _LONGEST_TURN)
            stretch = minimum(maximum(imag(correction[bus]), -_LONGEST_STRETCH), _LONGEST_STRETCH)
            voltage[bus] = where(moving, voltage[bus] * unit_phasor(turn) * (1.0 + stretch), voltage[bus])
            longest = maximum(longest, maximum(abs(turn), abs(stretch)))
        near = solved | (longest < _NEAR)


@inner
def _network_power(equations: Equations, rows: Layout, work: Floats) -> None:
    """The power that each bus sends into the network, and its derivatives by angle and relative magnitude."""
    voltage, sent = complexes(work, rows.voltage), complexes(work, rows.supplied)
    jacobian = blocks(work, rows.jacobian)
    for slot in range((rows.end - rows.jacobian) // 4):
        jacobian[slot] = block(0.0, 0.0, 0.0, 0.0)
    for bus in range(len(equations.is_slack)):
        sent[bus] = 0j
    for entry in range(len(equations.row)):
        bus = equations.row[entry]
        term = voltage[bus] * conj(equations.admittance[entry] * voltage[equations.column[entry]])
        sent[bus] += term
        jacobian[equations.slot[entry]] = block(imag(term), real(term), -real(term), imag(term))


@inner
def _bus_equations(equations: Equations, rows: Layout, work: Floats, near: Lanes, release: Lanes) -> Lanes:
    """Finish the Jacobian's diagonal and the right-hand side. Returns the largest mismatch."""
    voltage, supplied = complexes(work, rows.voltage), complexes(work, rows.supplied)
    at_limit, jacobian = reals(work, rows.at_limit), blocks(work, rows.jacobian)
    worst = broadcast(0.0)
    for bus in range(len(equations.is_slack)):
        magnitude = sqrt(squared_magnitude(voltage[bus]))
        linear = complexes(work, rows.current_demand)[bus] * magnitude
        quadratic = complexes(work, rows.impedance_demand)[bus] * (magnitude * magnitude)
        sent = supplied[bus]
        needed = sent + complexes(work, rows.fixed_demand)[bus] + linear + quadratic
        supplied[bus] = needed
        slope = sent + linear + 2.0 * quadratic
        p_error, q_error = real(needed), imag(needed)
        angle_pin, magnitude_pin = 0.0, broadcast(0.0)
        if equations.is_slack[bus]:
            p_error, angle_pin = broadcast(0.0), _PINNED
        if equations.regulated[bus]:
            held = equations.set_point[bus]
            excess = magnitude - reals(work, rows.v_set)[held]
            side = where(release & (at_limit[held] * excess > TOLERANCE), 0.0, at_limit[held])
            testing = near & (at_limit[held] == 0.0)
            side = where(testing & (q_error > equations.q_max[bus] + TOLERANCE), 1.0, side)
            side = where(testing & (q_error < equations.q_min[bus] - TOLERANCE), -1.0, side)
            at_limit[held] = side
            beyond = q_error - where(side > 0.0, equations.q_max[bus], equations.q_min[bus])
            q_error = where(side == 0.0, excess / magnitude, beyond)
            magnitude_pin = where(side == 0.0, _PINNED, 0.0)
        elif equations.in_remote_control[bus]:
            q_error = broadcast(0.0)
        error = abs(p_error) + abs(q_error)
        worst = maximum(worst, where(error < _DIVERGED, error, _DIVERGED))
        jacobian[bus] += block(angle_pin - imag(sent), real(slope), real(sent), imag(slope) + magnitude_pin)
        complexes(work, rows.correction)[bus] = -rectangular(p_error, q_error * (1.0 + magnitude_pin))
    return worst


@inner
def _remote_equations(remote: RemoteControls, rows: Layout, work: Floats, release: Lanes) -> Lanes:
    """Add the reactive power equations of the plants in remote control. Returns the largest mismatch."""
    at_limit, correction = reals(work, rows.at_limit), complexes(work, rows.correction)
    worst = broadcast(0.0)
    for control in range(len(remote.bus)):
        magnitude = sqrt(squared_magnitude(complexes(work, rows.voltage)[remote.bus[control]]))
        held = remote.set_point[control]
        excess, change = magnitude - reals(work, rows.v_set)[held], reals(work, rows.remote_change)[control]
        at_limit[held] = where(release & (at_limit[held] * excess > TOLERANCE), 0.0, at_limit[held])
        active = where(at_limit[held] == 0.0, 1.0, 0.0)
        worst = maximum(worst, active * abs(excess))
        for plant in range(remote.first_plant[control], remote.first_plant[control + 1]):
            bus = remote.plant_bus[plant]
            share = where(change > 0.0, remote.share_of_rise[plant], remote.share_of_fall[plant])
            error = imag(complexes(work, rows.supplied)[bus]) - remote.stored[plant] - share * change
            gain = active * share * _REMOTE_GAIN
            blocks(work, rows.jacobian)[remote.slot[plant]] += block(0.0, 0.0, 0.0, gain * magnitude)
            correction[bus] -= rectangular(0.0, error + gain * excess)
            worst = maximum(worst, abs(error))
    return worst


@inner
def _step_remote_controls(remote: RemoteControls, rows: Layout, work: Floats, moving: Lanes) -> Lanes:
    """Move each control within its limits. Returns the lanes whose voltages must not follow this step."""
    overshot = broadcast(False)
    change, at_limit = reals(work, rows.remote_change), reals(work, rows.at_limit)
    for control in range(len(remote.bus)):
        bus, least, most = remote.bus[control], remote.least_change[control], remote.most_change[control]
        magnitude = sqrt(squared_magnitude(complexes(work, rows.voltage)[bus]))
        held, stretch = remote.set_point[control], imag(complexes(work, rows.correction)[bus])
        excess = magnitude - reals(work, rows.v_set)[held] + magnitude * stretch
        wanted = change[control] - where(moving & (at_limit[held] == 0.0), _REMOTE_GAIN * excess, 0.0)
        at_limit[held] = where(wanted > most, 1.0, where(wanted < least, -1.0, at_limit[held]))
        change[control] = minimum(maximum(wanted, least), most)
        overshot = overshot | (abs(wanted - change[control]) > _WILD_OVERSHOOT)
    return overshot

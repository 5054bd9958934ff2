"""The network solution over lanes.

Machines are Norton sources, and loads start as admittances. What else depends on voltage is a current, found
by iteration: that of the converters, and what loads draw beyond their admittance.
"""

from gridsieve.dynamics.kernels import call_all
from gridsieve.dynamics.layout import INJECTED, OUTAGES, PORT_COUNT, Calls, Layout, Network
from gridsieve.grid.case import Floats
from gridsieve.grid.lanes import (
    Lanes,
    any_lane,
    broadcast,
    complexes,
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
from gridsieve.grid.sparse import Pattern, backward, backward_unfed, factor, forward, substitute
from gridsieve.jobs.compiled import inner

LEAKAGE = 1e-12  # keeps the matrix regular where a bus is left with nothing connected
_ITERATIONS = 200
_LOAD_TOLERANCE = 1e-7
# Under these voltages a load becomes an impedance: no load draws its full power from a faulted bus.
_POWER_FLOOR, _CURRENT_FLOOR = 0.7, 0.5
# Behind a close fault a converter sees only the voltage that it makes itself, and no angle satisfies it. As
# PSS/E does, we go on from the last try. With no fault on, a long run of such steps is a failure.
_CONVERTER_ITERATIONS, _LONGEST_UNSETTLED = 20, 0.2
_ZIGZAG = 0.05  # pu: a voltage that keeps missing its course by this much needs a shorter step
_SHARE_OF_CHANGE, _STILL = 0.1, 1e-8
_RELAXATION = 0.5  # full corrections swing ever wider where many converters share a weak grid


@inner
def refactor(pattern: Pattern, network: Network, rows: Layout, work: Floats) -> None:
    """Build and factor each lane's admittance matrix from what is in service."""
    matrix, row = complexes(work, rows.matrix), reals(work, 0)
    for slot in range((rows.end - rows.matrix) // 2):
        matrix[slot] = 0j
    for bus in range(len(network.shunt)):
        matrix[bus] = complexes(work, rows.fault_admittance)[bus] + (network.shunt[bus] + LEAKAGE)
    for branch in range(len(network.branch_admittance)):
        closed = row[rows.branch_outages + branch] == 0.0
        for i in range(2):
            for j in range(2):
                matrix[pattern.branch_slots[branch, i, j]] += where(
                    closed, network.branch_admittance[branch, i, j], 0j
                )
    for machine in range(len(network.machine_bus)):
        online = row[rows.ports + PORT_COUNT * machine + OUTAGES] == 0.0
        matrix[network.machine_bus[machine]] += where(online, network.machine_admittance[machine], 0j)
    for load in range(len(network.load_bus)):
        online = row[rows.load_outages + load] == 0.0
        matrix[network.load_bus[load]] += where(online, complexes(work, rows.load_admittance)[load], 0j)
    factor(pattern, matrix)


@inner
def solve_network(pattern: Pattern, network: Network, calls: Calls, rows: Layout, work: Floats) -> None:
    """A lane that has settled keeps its currents, and so its voltages, however long its neighbours take."""
    voltage, row = complexes(work, rows.voltage), reals(work, 0)
    loads_vary, converters = network.current_share + network.power_share != 0, len(network.converters) > 0
    moving = row[rows.finished] == 0.0
    factors, from_machines = complexes(work, rows.matrix), complexes(work, rows.machine_currents)
    unsettled, iterated = broadcast(False), pattern.order[pattern.first_iterated :]
    if converters:
        _anticipate(network, calls, rows, work)
    for bus in pattern.order[pattern.first_fed :]:
        voltage[bus] = 0j
    call_all(calls.inject, work)
    forward(pattern, factors, voltage, pattern.first_fed, pattern.first_iterated)
    for place, bus in enumerate(iterated):
        from_machines[place] = voltage[bus]
    for iteration in range(_ITERATIONS):
        for place, machine in enumerate(network.converters):
            voltage[network.machine_bus[machine]] += complexes(work, rows.converter_current)[place]
        for load in range(len(network.load_bus) * loads_vary):
            voltage[network.load_bus[load]] -= complexes(work, rows.load_current)[load]
        substitute(pattern, factors, voltage, pattern.first_iterated)

        again = broadcast(False)
        if converters and iteration < _CONVERTER_ITERATIONS:
            call_all(calls.follow, work)
            unsettled = moving & _converters_moved(network, rows, work)
            if iteration + 1 < _CONVERTER_ITERATIONS:
                again = unsettled
        if loads_vary:
            again = again | _load_currents(network, rows, work, broadcast(False))
        moving = moving & again
        if not any_lane(moving):
            break
        if converters and iteration + 1 < _CONVERTER_ITERATIONS:
            _take_converter_currents(
                network, rows, work, where(moving, _RELAXATION if iteration else 1.0, 0.0)
            )
        if loads_vary:
            _load_currents(network, rows, work, moving)
        for place, bus in enumerate(iterated):
            voltage[bus] = from_machines[place]

    backward(pattern, factors, voltage, pattern.first_fed, pattern.first_iterated)
    backward_unfed(pattern, factors, voltage, pattern.first_fed)
    if converters:
        counted = (_remember_terminals(network, rows, work) | unsettled) & (row[rows.faults_on] == 0.0)
        row[rows.time_unsettled] = where(counted, row[rows.time_unsettled] + row[rows.step], 0.0)
        moving = moving | (row[rows.time_unsettled] > _LONGEST_UNSETTLED)
    row[rows.diverged] = where(moving, 1.0, row[rows.diverged])


@inner
def _anticipate(network: Network, calls: Calls, rows: Layout, work: Floats) -> None:
    """Start each converter at the voltage that its terminal is heading for. Most steps then need one pass."""
    terminal, slope = complexes(work, rows.terminal), complexes(work, rows.terminal_slope)
    step = reals(work, 0)[rows.step]
    for place, machine in enumerate(network.converters):
        complexes(work, rows.voltage)[network.machine_bus[machine]] = terminal[place] + slope[place] * step
    call_all(calls.follow, work)
    _take_converter_currents(network, rows, work, broadcast(1.0))


@inner
def _remember_terminals(network: Network, rows: Layout, work: Floats) -> Lanes:
    """Returns the lanes in which a terminal is far from where it was heading."""
    terminal, slope = complexes(work, rows.terminal), complexes(work, rows.terminal_slope)
    step, worst = reals(work, 0)[rows.step], broadcast(0.0)
    per_step = where(step > network.shortest_slope_step, 1.0 / step, 0.0)  # a switching has no slope
    for place, machine in enumerate(network.converters):
        now = complexes(work, rows.voltage)[network.machine_bus[machine]]
        worst = maximum(worst, squared_magnitude(now - terminal[place] - slope[place] * step))
        slope[place] = (now - terminal[place]) * per_step
        terminal[place] = now
    return worst > _ZIGZAG**2


@inner
def _converters_moved(network: Network, rows: Layout, work: Floats) -> Lanes:
    """The error must also be small beside the step's own change, or it could keep up a ripple."""
    voltage, terminal = complexes(work, rows.voltage), complexes(work, rows.terminal)
    worst, change = broadcast(0.0), broadcast(_STILL**2)
    for place, machine in enumerate(network.converters):
        change = maximum(change, squared_magnitude(voltage[network.machine_bus[machine]] - terminal[place]))
        wanted = complexes(work, rows.ports + PORT_COUNT * machine + INJECTED)[0]
        used = complexes(work, rows.converter_current)[place] * (1 / network.machine_rating[machine])
        worst = maximum(worst, squared_magnitude(wanted - used))
    return worst > minimum(change * _SHARE_OF_CHANGE**2, network.converter_tolerance**2)


@inner
def _take_converter_currents(network: Network, rows: Layout, work: Floats, share: Lanes) -> None:
    used = complexes(work, rows.converter_current)
    for place, machine in enumerate(network.converters):
        wanted = complexes(work, rows.ports + PORT_COUNT * machine + INJECTED)[0]
        used[place] += (wanted * network.machine_rating[machine] - used[place]) * share


@inner
def _load_currents(network: Network, rows: Layout, work: Floats, lanes: Lanes) -> Lanes:
    """Update, in `lanes`, what each load draws beyond its admittance. Returns the lanes where it was off."""
    extra, row, change = complexes(work, rows.load_current), reals(work, 0), broadcast(0.0)
    for load in range(len(network.load_bus)):
        at_load, before = complexes(work, rows.voltage)[network.load_bus[load]], row[rows.load_voltage + load]
        now, excess = squared_magnitude(at_load), broadcast(0j)
        if network.power_share:
            excess += network.power_share * (before / maximum(now, minimum(before, _POWER_FLOOR**2)) - 1.0)
        if network.current_share:
            ratio = sqrt(before / maximum(now, minimum(before, _CURRENT_FLOOR**2)))
            excess += network.current_share * (ratio - 1.0)
        excess = where(row[rows.load_outages + load] == 0.0, excess, 0j)
        admittance = complexes(work, rows.load_admittance)[load]
        drawn = rectangular(real(admittance) * real(excess), imag(admittance) * imag(excess)) * at_load
        change = maximum(change, squared_magnitude(drawn - extra[load]))
        extra[load] = where(lanes, drawn, extra[load])
    return change > _LOAD_TOLERANCE**2

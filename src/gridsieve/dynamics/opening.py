"""The opening steps that every command which simulates shares."""

import logging
from pathlib import Path

from gridsieve.dynamics.events import Events
from gridsieve.dynamics.inspection import RESTLESS, notes_on
from gridsieve.dynamics.settings import Settings
from gridsieve.dynamics.system import System, prepare
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case
from gridsieve.grid.loading import load_case

_log = logging.getLogger(__name__)


def open_system(case: Case | str | Path, dyr: str | Path | None, settings: Settings) -> System:
    """Read, solve and initialise a case, and say what is left out of it."""
    system = prepare(load_case(case, dyr), settings)
    if system.binding.unmodelled:
        _log.warning("These results leave out: %s.", listed(system.binding.unmodelled, most=4))
    if notes := notes_on(system):
        _log.info("Notes on how the case was read: %d. `gridsieve check` lists them.", len(notes))
    for note in notes:
        if RESTLESS in note:
            _log.warning("%s The grid moves before any event.", note)
    return system


def refuse_late_events(events: Events, until: float | None) -> None:
    for event in events:
        needed = event.start if event.fault_bus is None else event.last_switching
        if until is not None and needed >= until:
            raise InputError(
                f"Event {event.text!r} reaches {needed:g} s, but the simulation ends at {until:g} s. "
                "Raise --until, or move the event with 'at'."
            )

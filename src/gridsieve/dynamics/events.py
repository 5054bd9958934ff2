"""Read events as an engineer says them."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from gridsieve.dynamics.lookup import find_branch, find_bus, find_loads, find_units, find_windings
from gridsieve.dynamics.settings import LONGEST_RUN
from gridsieve.errors import InputError
from gridsieve.grid.case import Case

DEFAULT_START = 1.0
_BOLTED = 1e-8j

# Other ways to say the same, in lower case and in the order in which they are replaced.
_REWORDINGS = {
    "[\u2010-\u2015\u2212]": "-",
    "\u03c9": "ohm",
    "^open ": "trip ",
    "^(?:(?:3|three)[- ]?ph(?:ase)? )?fault (?:at |on )?": "fault ",
    r"^(\w+ \w+) at bus ": r"\1 ",
    r"(?<=\d) to (?=\d)": "-",
    " (reclose|delayed) (?:after|by) ": r" \1 ",
}
_SUBJECT = re.compile(
    r"(?P<verb>fault|trip|step) (?P<noun>[a-z]+) ?(?P<bus>\d{1,9})"
    r"(?: ?- ?(?P<other>\d{1,9})(?: ?- ?(?P<third>\S+))?)?(?!\S)"
)
_KEYWORDS = re.compile(
    r"\s(circuit|ckt|id|near|through|for|at|by|slg|z0/z1|delayed|reclose|unsuccessful|opening)(?!\S)"
)
_WITHOUT_VALUE = ("slg", "unsuccessful")
_LINE = re.compile(r"(?:line )?(\d{1,9}) ?- ?(\d{1,9})(?: ?- ?(\S+))?")
_SYNONYMS = {
    **dict.fromkeys(("generator", "unit", "machine"), "gen"),
    **dict.fromkeys(("branch", "transformer"), "line"),
    "ckt": "circuit",
}
_CLAUSES = {
    "fault bus": ("slg", "z0/z1", "through", "for", "opening", "at"),
    "fault line": (
        "circuit",
        "near",
        "slg",
        "z0/z1",
        "through",
        "for",
        "delayed",
        "opening",
        "reclose",
        "unsuccessful",
        "at",
    ),
    "trip line": ("circuit", "for", "at"),
    "trip gen": ("id", "for", "at"),
    "trip load": ("id", "for", "at"),
    "step vref": ("id", "by", "for", "at"),
}
_EXAMPLES = (
    "fault bus 16 for 5cy; fault line 14-15 near 15 for 80ms; trip line 14-15; trip gen 32; "
    "trip load 8 for 0.1s at 2s; step vref 30 by 0.02pu"
)


@dataclass(frozen=True)
class Event:
    """One event, by position of the equipment in the case."""

    text: str
    start: float
    duration: float | None
    """None for a trip or step that stays, and for a fault whose clearing time is sought."""
    fault_bus: int | None = None
    fault_admittance: complex = 0j
    branches: tuple[int, ...] = ()
    """Opened at `start`, or for a fault when it is cleared."""
    units: tuple[int, ...] = ()
    loads: tuple[int, ...] = ()
    regulators: tuple[int, ...] = ()
    """Units whose voltage reference moves by `change`."""
    change: float = 0.0
    zero_sequence: float | None = None
    """For a fault of one phase to ground, Z0 / Z1 there."""
    delay: float = 0.0
    """How much later than the near end the far end of a faulted line opens."""
    dead_time: float = math.inf
    """From the opening of both ends of a faulted line to their reclosing."""
    permanent: bool = False
    """The line recloses onto the fault, is cleared as before, and stays open."""

    @property
    def end(self) -> float:
        return math.inf if self.duration is None else self.start + self.duration

    @property
    def last_switching(self) -> float:
        return self.switchings[-1]

    @property
    def switchings(self) -> list[float]:
        moments = [moment for begin, end in self.shots for moment in (begin, end, end + self.delay)]
        return sorted({*moments, self._reclosing} - {math.inf})

    @property
    def shots(self) -> list[tuple[float, float]]:
        """When the fault is at its bus."""
        again = (self._reclosing, self._reclosing + (self.end - self.start))
        return [(self.start, self.end), again] if self.permanent else [(self.start, self.end)]

    @property
    def branch_outages(self) -> list[tuple[float, float]]:
        if self.fault_bus is None:
            return [(self.start, self.end)]
        return [(self.end, self._reclosing), *((end, math.inf) for _, end in self.shots[1:])]

    @property
    def _reclosing(self) -> float:
        return self.end + self.delay + self.dead_time


Events = tuple[Event, ...]


def opened_at(events: Events, moment: float) -> frozenset[int]:
    """The branches that are open just after `moment`."""
    return frozenset(
        branch
        for event in events
        for branch in event.branches
        if any(begin <= moment < end for begin, end in event.branch_outages)
    )


def parse_events(case: Case, text: str, *, open_faults: bool = False) -> Events:
    """Read events joined by semicolons. Only with `open_faults` may a fault lack its duration."""
    events = []
    for said in filter(None, (" ".join(part.split()) for part in text.split(";"))):
        try:
            event = _parse(case, said)
            if event.fault_bus is not None and event.duration is None and not open_faults:
                raise InputError("Say how long the fault lasts, such as 'for 5cy'.")
        except InputError as error:
            raise InputError(f"Event {said!r}: {error}") from None
        events.append(event)
    return tuple(events)


def _parse(case: Case, said: str) -> Event:
    plain = said.lower()
    for pattern, replacement in _REWORDINGS.items():
        plain = re.sub(pattern, replacement, plain)
    subject = _SUBJECT.match(plain)
    kind = f"{subject['verb']} {_SYNONYMS.get(subject['noun'], subject['noun'])}" if subject else ""
    if not subject or kind not in _CLAUSES or bool(subject["other"]) != kind.endswith("line"):
        raise InputError(f"Cannot read it. Events are written like these: {_EXAMPLES}.")
    clauses = _clauses(kind, subject.string[subject.end() :])
    bus = find_bus(case, subject["bus"])
    start = _seconds(case, clauses["at"]) if "at" in clauses else DEFAULT_START
    event = Event(said, start, _seconds(case, clauses["for"]) if "for" in clauses else None)

    if kind.endswith("line"):
        event = replace(event, branches=_branches(case, subject, clauses))
        if kind == "fault line":
            near = find_bus(case, clauses["near"].removeprefix("bus ")) if "near" in clauses else None
            ends = (case.branches.from_bus[list(event.branches)], case.branches.to_bus[list(event.branches)])
            if near is None or near not in np.ravel(ends):
                raise InputError(f"Say at which end: 'near {subject['bus']}' or 'near {subject['other']}'.")
            bus = near
    if kind.startswith("fault"):
        return _with_clearing(case, _as_fault(case, event, bus, clauses), clauses)
    if kind == "trip load":
        return replace(event, loads=find_loads(case, bus, clauses.get("id")))
    if kind == "trip line":
        return event
    units = find_units(case, bus, clauses.get("id"))
    if kind == "trip gen":
        return replace(event, units=units)
    if "by" not in clauses:
        raise InputError("Say by how much, such as 'by 0.02pu'.")
    change = _quantity(clauses["by"], {"pu": 1.0, "%": 0.01}, "0.02pu")
    if change.imag or abs(change) > 1:
        raise InputError(f"A step of {clauses['by']} is not between -1pu and 1pu.")
    return replace(event, regulators=units, change=change.real)


def _branches(case: Case, subject: re.Match[str], clauses: dict[str, str]) -> tuple[int, ...]:
    """A third number is a transformer's third bus, or else the circuit."""
    bus, third, circuit = find_bus(case, subject["bus"]), subject["third"], clauses.get("circuit")
    named = [subject["bus"], subject["other"], third]
    if third and subject["noun"] == "transformer" and (legs := find_windings(case, bus, named, circuit)):
        if "delayed" in clauses:
            raise InputError("The windings of a transformer open together. Drop 'delayed'.")
        return legs
    if third and circuit:
        raise InputError(f"Both {third} and {circuit} name its circuit. Drop one.")
    return (find_branch(case, bus, find_bus(case, subject["other"]), third or circuit),)


def _as_fault(case: Case, event: Event, bus: int, clauses: dict[str, str]) -> Event:
    impedance = _impedance(case, bus, clauses["through"]) if "through" in clauses else 0
    event = replace(event, fault_bus=bus, fault_admittance=1 / (impedance + _BOLTED))
    if "slg" not in clauses:
        if "z0/z1" in clauses:
            raise InputError("Only a fault of one phase has a z0/z1. Add 'slg'.")
        return event
    ratio = clauses.get("z0/z1", "1")
    if not re.fullmatch(r"\d{1,6}\.?\d*|\.\d+", ratio):
        raise InputError(f"Cannot read {ratio!r}. Give a plain ratio, such as 'z0/z1 2.5'.")
    return replace(event, zero_sequence=float(ratio))


def _with_clearing(case: Case, fault: Event, clauses: dict[str, str]) -> Event:
    if "unsuccessful" in clauses and "reclose" not in clauses:
        raise InputError("Say when the line recloses, such as 'reclose 0.5s unsuccessful'.")
    if "opening" in clauses and "reclose" in clauses:
        raise InputError("Lines that clear a stuck breaker do not reclose. Drop 'opening' or 'reclose'.")
    others = []
    for said in clauses["opening"].split(",") if "opening" in clauses else ():
        if not (line := _LINE.fullmatch(said.strip())):
            raise InputError(f"Cannot read {said.strip()!r}. Give lines such as 'opening 14-15, 15-16-2'.")
        others.append(
            find_branch(case, find_bus(case, line[1]), find_bus(case, line[2]), line[3], "as in 15-16-2")
        )
    return replace(
        fault,
        branches=tuple(dict.fromkeys((*fault.branches, *others))),
        delay=_seconds(case, clauses["delayed"]) if "delayed" in clauses else 0.0,
        dead_time=_seconds(case, clauses["reclose"]) if "reclose" in clauses else math.inf,
        permanent="unsuccessful" in clauses,
    )


def _clauses(kind: str, text: str) -> dict[str, str]:
    stray, *parts = _KEYWORDS.split(text)
    allowed = f"'{kind}' takes each of these once: {', '.join(_CLAUSES[kind])}."
    if stray.strip():
        raise InputError(f"Cannot read {stray.strip()!r}. {allowed} Join events with a semicolon.")
    clauses: dict[str, str] = {}
    for word, value in zip(parts[::2], parts[1::2], strict=True):
        keyword = _SYNONYMS.get(word, word)
        if keyword not in _CLAUSES[kind] or keyword in clauses:
            raise InputError(f"Cannot use {word!r} here. {allowed}")
        if bool(value.strip()) == (keyword in _WITHOUT_VALUE):
            raise InputError(f"{word!r} takes {'no' if value.strip() else 'a'} value.")
        clauses[keyword] = value.strip(" '\"")
    return clauses


def _quantity(text: str, units: dict[str, float], example: str) -> complex:
    compact = text.replace(" ", "")
    unit = next((unit for unit in sorted(units, key=len, reverse=True) if compact.endswith(unit)), None)
    try:
        number = (
            complex(re.sub(r"j([\d.]+(?:e-?\d+)?)$", r"\1j", compact.removesuffix(unit))) if unit else None
        )
    except ValueError:
        number = None
    if unit is None or number is None or not np.isfinite(number):
        raise InputError(f"Cannot read {text!r}. Give a number and its unit, such as {example}.")
    return number * units[unit]


def _seconds(case: Case, text: str) -> float:
    units = {
        **dict.fromkeys(("cy", "cyc", "cycle", "cycles"), 1 / case.frequency),
        **dict.fromkeys(("ms", "msec"), 1e-3),
        **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    }
    time = _quantity(text, units, "5cy, 80ms or 0.1s")
    if time.imag or not 0 <= time.real <= LONGEST_RUN:
        raise InputError(f"The time {text} is not between 0 and {LONGEST_RUN:g} s.")
    return time.real


def _impedance(case: Case, bus: int, text: str) -> complex:
    base_kv = case.buses.base_kv[bus]
    if "ohm" in text and not base_kv > 0:
        raise InputError(f"Bus {case.buses.number[bus]} has no base voltage. Give the impedance in pu.")
    ohms = dict.fromkeys(("ohm", "ohms"), case.base_mva / base_kv**2 if base_kv > 0 else 0.0)
    impedance = _quantity(text, ohms | {"pu": 1.0}, "10ohm, 0.01jpu or 0.01+0.05jpu")
    if impedance.real < 0 or impedance.imag < 0:
        raise InputError(f"The fault impedance {text} is negative.")
    return impedance

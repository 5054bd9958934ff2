"""How scenarios are simulated and judged."""

import math
import re
from dataclasses import dataclass, field
from typing import TypedDict

from gridsieve.errors import InputError

LONGEST_RUN = 3600.0
SHORTEST_STEP = 1e-5
LOAD_PARTS = ("impedance", "current", "power")
_LOAD_PART = re.compile(r"\s*([a-z]+)\s*(?:[=:]\s*(\d+\.?\d*|\.\d+)\s*(%?))?\s*")


@dataclass(frozen=True)
class Criteria:
    """What makes a scenario unstable. None or False switches a criterion off."""

    angle: float = 180.0
    """Degrees that the angle between two machines may move from its value before the event."""
    voltage: float | None = 0.7
    """Per unit, under which no load bus may stay for `voltage_time` seconds once faults are cleared."""
    voltage_time: float = 1.0
    frequency: float | None = None
    """Hertz that the centre of inertia may move from nominal."""
    splitting: bool = True
    """The event splits off load or generation that it did not name."""
    growing_swings: bool = True
    """A swing that still grows when time is up is run on, and does not die down."""

    def __post_init__(self) -> None:
        for name in ("angle", "voltage", "voltage_time", "frequency"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name.replace('_', ' ')} limit must be above 0, not {value}.")


ANGLE_ONLY = Criteria(voltage=None, splitting=False, growing_swings=False)


class SimulationOptions(TypedDict, total=False):
    """The fields of `Settings`, which public functions take as keywords."""

    until: float | None
    step: float
    loads: str
    criteria: Criteria
    early_stop: bool
    allow_unmodelled: bool
    out: str


@dataclass(frozen=True)
class Settings:
    until: float | None = None
    """Seconds to simulate. By default 5, or 3 past the last switching if that is later."""
    step: float = 1 / 120
    loads: str = "impedance"
    """`impedance`, `current`, `power`, or a mix such as `power=0.2,current=0.3,impedance=0.5`.
    `current/impedance` gives P the first model and Q the second."""
    criteria: Criteria = field(default_factory=Criteria)
    early_stop: bool = True
    """False runs every scenario from 0 to exactly `until`."""
    allow_unmodelled: bool = False
    out: str = ""
    """Branches and units that are out of service from the start, such as `line 14-15; gen 32`."""

    def __post_init__(self) -> None:
        if self.until is not None and not 0 < self.until <= LONGEST_RUN:
            raise InputError(f"until must be above 0 and at most {LONGEST_RUN:g} s, not {self.until:g}.")
        if not SHORTEST_STEP <= self.step <= 0.05:
            raise InputError(f"step must be between 0.00001 and 0.05 s, not {self.step:g}.")
        self.load_shares()

    def load_shares(self) -> tuple[complex, ...]:
        """The share of each of `LOAD_PARTS`: in P as its real part, and in Q as its imaginary part."""
        active, apart, reactive = self.loads.partition("/")
        return tuple(map(complex, self._shares(active), self._shares(reactive if apart else active)))

    def _shares(self, mix: str) -> tuple[float, ...]:
        shares = dict.fromkeys(LOAD_PARTS, 0.0)
        for text in re.split("[,;+]", mix.lower()):
            part = _LOAD_PART.fullmatch(text)
            if not part or part[1] not in shares:
                raise InputError(
                    f"Cannot read the load model {self.loads!r}. Give impedance, current or power, "
                    "a mix such as power=0.2,current=0.3,impedance=0.5, or P/Q as in current/impedance."
                )
            shares[part[1]] += float(part[2] or 1) / (100 if part[3] else 1)
        if not math.isclose(total := sum(shares.values()), 1, abs_tol=1e-6):
            raise InputError(f"The shares of the load model {self.loads!r} add up to {total:g}, not to 1.")
        return tuple(shares.values())

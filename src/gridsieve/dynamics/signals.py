"""Symbolic signals. A model's equations run once on these and leave an expression graph behind."""

import operator
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

Value: TypeAlias = "Signal | float"


class Varies(IntEnum):
    """How often a signal changes, which decides where it is computed."""

    NEVER = 0
    BY_DEVICE = 1
    BY_SCENARIO = 2
    IN_TIME = 3


class Signal:
    """A node of the graph: an operation on other signals, or a named leaf."""

    def __init__(
        self, operation: str, *operands: Value, name: str = "", varies: Varies | None = None
    ) -> None:
        self.operation = operation
        self.operands: tuple[Signal, ...] = tuple(map(as_signal, operands))
        self.name = name
        self.varies: Varies = max(operand.varies for operand in self.operands) if varies is None else varies
        self.at_rest: Signal | None = None
        """For a leaf: its value in the steady state before any event."""

    def __bool__(self) -> bool:
        raise TypeError("A signal has no truth value while a model is traced. Use where() in place of `if`.")

    def __add__(self, other: Value) -> "Signal":
        return Signal("+", self, other)

    def __sub__(self, other: Value) -> "Signal":
        return Signal("-", self, other)

    def __rsub__(self, other: Value) -> "Signal":
        return Signal("-", other, self)

    def __mul__(self, other: Value) -> "Signal":
        return Signal("*", self, other)

    def __truediv__(self, other: Value) -> "Signal":
        divisor = as_signal(other)
        if divisor.varies < self.varies:  # the reciprocal is then computed once, outside the kernel
            return self * Signal("/", 1.0, divisor)
        return Signal("/", self, divisor)

    def __rtruediv__(self, other: Value) -> "Signal":
        return Signal("/", other, self)

    def __neg__(self) -> "Signal":
        return self * -1.0

    def __lt__(self, other: Value) -> "Signal":
        return Signal("<", self, other)

    def __le__(self, other: Value) -> "Signal":
        return Signal("<=", self, other)

    def __gt__(self, other: Value) -> "Signal":
        return Signal("<", other, self)

    def __ge__(self, other: Value) -> "Signal":
        return Signal("<=", other, self)

    def __and__(self, other: "Signal") -> "Signal":
        return Signal("&", self, other)

    def __or__(self, other: "Signal") -> "Signal":
        return Signal("|", self, other)

    def equals(self, other: Value) -> "Signal":
        return Signal("==", self, other)

    def __eq__(self, other: object) -> Any:
        """Signals are told apart by identity, but `flag == 1` in a user's model must not be plain False."""
        return self.equals(other) if isinstance(other, int | float) else self is other

    __hash__ = object.__hash__
    __radd__ = __add__
    __rmul__ = __mul__


class Constant(Signal):
    def __init__(self, value: float) -> None:
        super().__init__("constant", varies=Varies.NEVER)
        self.value = float(value)


def as_signal(value: Value) -> Signal:
    return value if isinstance(value, Signal) else Constant(value)


def where(condition: Signal, chosen: Value, otherwise: Value) -> Signal:
    return Signal("where", condition, chosen, otherwise)


def minimum(a: Value, b: Value) -> Signal:
    return Signal("minimum", a, b)


def maximum(a: Value, b: Value) -> Signal:
    return Signal("maximum", a, b)


def sqrt(value: Value) -> Signal:
    return Signal("sqrt", value)


def power(base: Signal, exponent: Value) -> Signal:
    """base ** exponent, for a base that is not negative."""
    return Signal("power", base, exponent)


def log(value: Value) -> Signal:
    """The natural logarithm of parameters or of initial values."""
    return Signal("log", value)


def initial(value: Signal) -> Signal:
    """The value before any event, which then stays fixed."""
    return Signal("initial", value, varies=Varies.BY_SCENARIO)


CONDITIONS: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "&": operator.and_,
    "|": operator.or_,
}
INFIX = CONDITIONS | {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_NUMPY: dict[str, Callable[..., Any]] = INFIX | {
    "where": np.where,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "sqrt": np.sqrt,
    "power": np.power,
    # These serve parameters and the initial state only; kernels do not have them.
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "arctan2": np.arctan2,
}


def evaluate(signal: Signal, known: dict[Signal, Any]) -> Any:
    """Compute a signal with NumPy, adding what it passes to `known`.

    Leaves that are not known take their value at rest. Limits do not act: they widen to admit that value.
    """
    with np.errstate(all="ignore"):
        return _evaluate(signal, known)


def _evaluate(signal: Signal, known: dict[Signal, Any]) -> Any:
    if isinstance(signal, Constant):
        return signal.value
    if signal not in known:
        if signal.at_rest is not None:
            known[signal] = _evaluate(signal.at_rest, known)
        elif signal.operation in ("limit", "initial"):
            known[signal] = _evaluate(signal.operands[0], known)
        else:
            operands = [_evaluate(operand, known) for operand in signal.operands]
            known[signal] = _NUMPY[signal.operation](*operands)
    return known[signal]


def in_order(signals: Iterable[Signal], inputs_of: Callable[[Signal], Iterable[Signal]]) -> list[Signal]:
    """These signals and all that they need, each once and after its inputs."""
    seen: dict[Signal, None] = {}

    def visit(signal: Signal) -> None:
        if signal not in seen:
            for needed in inputs_of(signal):
                visit(needed)
            seen[signal] = None

    for signal in signals:
        visit(signal)
    return list(seen)

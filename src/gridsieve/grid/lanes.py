"""Vector lanes as Numba values: one number for each of `LANES` scenarios, computed together.

A kernel reads as scalar code, yet every operation is a vector instruction, whatever the loop vectoriser
would have made of it. All lanes run the same instructions, so no result depends on its neighbours.

A value is a mask, a real, a complex number or a real 2 x 2 block, which multiplies a complex number as the
column (real, imag). Plain numbers are broadcast. The functions here exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
MASK, REAL, COMPLEX, BLOCK = 0, 1, 2, 4  # how many reals a value holds in each lane

Lanes: TypeAlias = Any
Rows: TypeAlias = Any
"""A view of a `[row, lane]` array whose items are lane values. Indices are not checked."""

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FUSE = ("contract",)


class LanesType(types.Type):
    def __init__(self, kind: int) -> None:
        self.kind = kind
        super().__init__(f"Lanes{kind}")


class RowsType(types.Type):
    def __init__(self, kind: int) -> None:
        self.kind = kind
        super().__init__(f"Rows{kind}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, of: LanesType) -> None:
        part = ir.VectorType(ir.IntType(1), LANES) if of.kind == MASK else _VECTOR
        super().__init__(manager, of, ir.ArrayType(part, max(of.kind, 1)))


@register_model(RowsType)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, of: RowsType) -> None:
        super().__init__(manager, of, _VECTOR.as_pointer())


class _Vector:
    """One real or mask per lane, while code is emitted: arithmetic on it appends instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def emit(self, instruction: str, *others: "_Vector", **options: Any) -> "_Vector":
        operands = (vector.value for vector in (self, *others))
        return _Vector(self.builder, getattr(self.builder, instruction)(*operands, **options))

    def call(self, name: str) -> "_Vector":
        signature = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{LANES}f64")
        return _Vector(self.builder, self.builder.call(function, [self.value]))

    def compare(self, relation: str, other: "_Vector") -> "_Vector":
        return _Vector(self.builder, self.builder.fcmp_ordered(relation, self.value, other.value))

    def constant(self, number: float) -> "_Vector":
        return _Vector(self.builder, ir.Constant(_VECTOR, [number] * LANES))

    def __add__(self, other: "_Vector") -> "_Vector":
        return self.emit("fadd", other, flags=_FUSE)

    def __sub__(self, other: "_Vector") -> "_Vector":
        return self.emit("fsub", other, flags=_FUSE)

    def __mul__(self, other: "_Vector") -> "_Vector":
        return self.emit("fmul", other, flags=_FUSE)

    def __truediv__(self, other: "_Vector") -> "_Vector":
        return self.emit("fdiv", other)

    def __neg__(self) -> "_Vector":
        return self.emit("fneg")


_Parts: TypeAlias = list[_Vector]


def _kind(of: Any) -> int:
    if isinstance(of, LanesType):
        return of.kind
    return MASK if isinstance(of, types.Boolean) else COMPLEX if isinstance(of, types.Complex) else REAL


def _unpack(context: Any, builder: Any, of: Any, value: Any) -> _Parts:
    if isinstance(of, LanesType):
        return [_Vector(builder, part) for part in cgutils.unpack_tuple(builder, value)]
    if isinstance(of, types.Complex):
        scalars = [builder.extract_value(value, part) for part in range(2)]
    else:
        scalars = [value if _kind(of) == MASK else context.cast(builder, value, of, types.float64)]
    first, everywhere = ir.IntType(32)(0), ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    blank = ir.Constant(ir.VectorType(scalars[0].type, LANES), ir.Undefined)
    seeded = [builder.insert_element(blank, scalar, first) for scalar in scalars]
    return [_Vector(builder, builder.shuffle_vector(vector, blank, everywhere)) for vector in seeded]


def _define(function: Any, arity: int, emit: Callable[..., _Parts], kind: int | Callable[..., int]) -> None:
    """Teach Numba `function` on lanes. `kind` is that of the result, or a rule for it."""

    def result(*arguments: Any) -> LanesType | None:
        if function is not emit and not any(isinstance(of, LanesType) for of in arguments):
            return None  # Python's operators on plain numbers stay Numba's
        return LanesType(kind(*map(_kind, arguments)) if callable(kind) else kind)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [_unpack(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]
        return cgutils.pack_array(builder, [part.value for part in emit(*operands)])

    # Numba reads the number of arguments from the signature.
    typers = [
        lambda a: result(a),
        lambda a, b: result(a, b),
        lambda a, b, c: result(a, b, c),
        lambda a, b, c, d: result(a, b, c, d),
    ]
    type_callable(function)(lambda context: typers[arity - 1])
    if function is emit:
        lower_builtin(function, *[types.Any] * arity)(lower)
        return
    mixed = [(LanesType, LanesType), (LanesType, types.Any), (types.Any, LanesType)]
    for pattern in mixed if arity == 2 else [(LanesType,)]:
        lower_builtin(function, *pattern)(lower)


def _primitive(kind: int | Callable[..., int]) -> Callable[[Callable[..., _Parts]], Callable[..., Lanes]]:
    def register(emit: Callable[..., _Parts]) -> Callable[..., Lanes]:
        _define(emit, emit.__code__.co_argcount, emit, kind)
        return emit

    return register


def _partwise(combine: Callable[[_Vector, _Vector], _Vector]) -> Callable[[_Parts, _Parts], _Parts]:
    return lambda a, b: [combine(x, y) for x, y in zip(a, b, strict=True)]


def _terms(a: _Parts, b: _Parts) -> list[tuple[_Vector, _Vector]]:
    """The two terms of each part of a product of complex numbers or blocks."""
    if len(a) == COMPLEX:
        return [(a[0] * b[0], -a[1] * b[1]), (a[0] * b[1], a[1] * b[0])]
    width = len(b) // 2
    return [(a[i] * b[j], a[i + 1] * b[j + width]) for i in (0, 2) for j in range(width)]


def _multiply(a: _Parts, b: _Parts) -> _Parts:
    if len(a) == REAL or len(b) == REAL:
        return [x * y for x in a for y in b]
    return [first + second for first, second in _terms(a, b)]


def _comparison(relation: str) -> Callable[[_Parts, _Parts], _Parts]:
    return _partwise(lambda x, y: x.compare(relation, y))


for _function in (operator.add, operator.iadd):
    _define(_function, 2, _partwise(operator.add), max)
for _function in (operator.sub, operator.isub):
    _define(_function, 2, _partwise(operator.sub), max)
for _name, _relation in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, _comparison(_relation), MASK)
_define(operator.mul, 2, _multiply, lambda a, b: b if a == BLOCK and b == COMPLEX else max(a, b))
_define(operator.truediv, 2, lambda a, b: [x / b[0] for x in a], max)
_define(operator.neg, 1, lambda a: [-x for x in a], lambda a: a)
_define(abs, 1, lambda a: [a[0].call("fabs")], REAL)
_define(operator.and_, 2, _partwise(lambda x, y: x.emit("and_", y)), MASK)
_define(operator.or_, 2, _partwise(lambda x, y: x.emit("or_", y)), MASK)
_define(operator.invert, 1, lambda a: [a[0].emit("not_")], MASK)


@_primitive(lambda a: a)
def broadcast(a: _Parts) -> _Parts:
    return a


@_primitive(COMPLEX)
def rectangular(real: _Parts, imag: _Parts) -> _Parts:
    return real + imag


@_primitive(BLOCK)
def block(top_left: _Parts, top_right: _Parts, bottom_left: _Parts, bottom_right: _Parts) -> _Parts:
    return top_left + top_right + bottom_left + bottom_right


@_primitive(REAL)
def real(z: _Parts) -> _Parts:
    return [z[0]]


@_primitive(REAL)
def imag(z: _Parts) -> _Parts:
    return [z[1]]


@_primitive(COMPLEX)
def conj(z: _Parts) -> _Parts:
    return [z[0], -z[1]]


@_primitive(REAL)
def squared_magnitude(z: _Parts) -> _Parts:
    return [z[0] * z[0] + z[1] * z[1]]


@_primitive(lambda a: a)
def inverse(a: _Parts) -> _Parts:
    """Of a complex number or a block."""
    if len(a) == COMPLEX:
        adjugate, determinant = [a[0], -a[1]], a[0] * a[0] + a[1] * a[1]
    else:
        adjugate, determinant = [a[3], -a[1], -a[2], a[0]], a[0] * a[3] - a[1] * a[2]
    return _multiply(adjugate, [determinant.constant(1.0) / determinant])


@_primitive(lambda total, a, b: total)
def less_product(total: _Parts, a: _Parts, b: _Parts) -> _Parts:
    """`total - a * b` term by term, so that each is one fused instruction."""
    return [part - first - second for part, (first, second) in zip(total, _terms(a, b), strict=True)]


@_primitive(lambda condition, a, b: a)
def where(condition: _Parts, a: _Parts, b: _Parts) -> _Parts:
    return [condition[0].emit("select", x, y) for x, y in zip(a, b, strict=True)]


@_primitive(REAL)
def minimum(a: _Parts, b: _Parts) -> _Parts:
    """A NaN in `a` comes through."""
    return where([b[0].compare("<", a[0])], b, a)


@_primitive(REAL)
def maximum(a: _Parts, b: _Parts) -> _Parts:
    """A NaN in `a` comes through."""
    return where([b[0].compare(">", a[0])], b, a)


@_primitive(REAL)
def sqrt(a: _Parts) -> _Parts:
    return [a[0].call("sqrt")]


@_primitive(REAL)
def rint(a: _Parts) -> _Parts:
    return [a[0].call("rint")]


@intrinsic
def any_lane(typing_context: Any, mask: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.extract_value(values[0], 0), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), lower


def _view(kind: int) -> Callable[[Any, Any], Rows]:
    """A function that views a `[row, lane]` array, or a pointer to one, from a given row on."""

    def view(typing_context: Any, memory: Any, first_row: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = values[0]
            if isinstance(memory, types.Array):
                start = context.make_array(memory)(context, builder, start).data
            return builder.gep(builder.bitcast(start, _VECTOR.as_pointer()), [values[1]])

        return RowsType(kind)(memory, types.intp), lower

    return intrinsic(view)


reals, complexes, blocks = _view(REAL), _view(COMPLEX), _view(BLOCK)


def _addresses(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    kind = signature.args[0].kind
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    first = builder.gep(values[0], [builder.mul(index, index.type(kind))])
    return [builder.gep(first, [index.type(part)]) for part in range(kind)]


@type_callable(operator.getitem)
def _type_load(context: Any) -> Any:
    return lambda rows, index: LanesType(rows.kind) if isinstance(rows, RowsType) else None


@type_callable(operator.setitem)
def _type_store(context: Any) -> Any:
    return lambda rows, index, value: types.none if isinstance(rows, RowsType) else None


@lower_builtin(operator.getitem, RowsType, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    addresses = _addresses(context, builder, signature, values)
    return cgutils.pack_array(builder, [builder.load(address, align=8) for address in addresses])


@lower_builtin(operator.setitem, RowsType, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    parts = _unpack(context, builder, signature.args[2], values[2])
    for part, address in zip(parts, _addresses(context, builder, signature, values), strict=True):
        builder.store(part.value, address, align=8)
    return context.get_dummy_value()

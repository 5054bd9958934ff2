"""Compile the generated kernels, and call them from the stepper.

The stepper reaches them through addresses, so it and each model compile once, whatever models a case mixes.
"""

import sys
from functools import cache
from types import ModuleType
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gridsieve.dynamics.codegen import Program
from gridsieve.grid.case import Floats, Indices
from gridsieve.jobs.compiled import callback, fingerprint, inner

_NUMBERS, _INDICES = types.CPointer(types.float64), types.CPointer(types.int64)
_SIGNATURE = types.void(_NUMBERS, _NUMBERS, _INDICES, types.int64)


@cache
def compiled_kernels(generated: Program) -> dict[str, Any]:
    """The program's kernels by name. The cache keeps their machine code alive."""
    source = generated.source
    name = f"gridsieve_{generated.model.record.lower().replace('+', '_')}_{fingerprint(source)}"
    module = sys.modules[name] = ModuleType(name)  # Numba looks it up when it loads the machine code
    exec(compile(source, name, "exec"), vars(module))
    return {kernel: callback(getattr(module, kernel), _SIGNATURE, source) for kernel in generated.kernels}


def call_row(generated: Program, kernel: str, coefficients: Floats, links: Indices) -> list[int]:
    """One row for `call_all`. The two arrays must outlive it."""
    return [
        compiled_kernels(generated)[kernel].address,
        coefficients.ctypes.data,
        links.ctypes.data,
        len(links),
    ]


@intrinsic
def _call(typing_context: Any, address: Any, work: Any, coefficients: Any, links: Any, devices: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = ir.FunctionType(ir.VoidType(), [context.get_value_type(of) for of in _SIGNATURE.args])
        arguments = [
            context.make_array(work)(context, builder, values[1]).data,
            builder.inttoptr(values[2], function.args[1]),
            builder.inttoptr(values[3], function.args[2]),
            values[4],
        ]
        builder.call(builder.inttoptr(values[0], function.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.void(address, work, coefficients, links, devices), lower


@inner
def call_all(calls: Indices, work: Floats) -> None:
    for row in range(len(calls)):
        _call(calls[row, 0], work, calls[row, 1], calls[row, 2], calls[row, 3])

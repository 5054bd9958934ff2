"""The reference page of the model library: `python -m gridsieve.dynamics.reference > docs/models.md`."""

import inspect
import sys
from collections.abc import Iterator

import gridsieve.dynamics.models  # noqa: F401  (importing declares the models)
from gridsieve.dynamics.declaration import MODELS, ROLES, Model, Parameter, trace

_INTRODUCTION = """\
# Models

The `.dyr` records that gridsieve simulates. A record gives the bus, the model's name and the unit's id, then
the fields below in order. Fields have the names of PSS/E's data sheets. Per unit is on the machine's base.
[validation.md](validation.md) says what each model was checked against.

`python -m gridsieve.dynamics.reference > docs/models.md` writes this page from the declarations.

| In any record | What is done |
|---|---|
| A time constant under 0.1 ms | It is zero: a lag or lead-lag passes its input. |
| A time constant of zero that a loop cannot do without | The loop closes in 2 ms. |
| A control that starts beyond a limit | The limit moves out to that start, and `check` names the unit. |
| A saturation point of zero | There is no saturation. |
| A stabiliser's input code 1, 3 or 4 | Its machine's speed, electrical power or accelerating power. |
| Code 2, 5 or 6 | The frequency, voltage or rate of voltage at the remote bus, or at its own if that is 0. |
| A bus's frequency | The rate of its angle, filtered over 40 ms. |
| The inputs for excitation limiters and load compensation | They are idle. |
"""


def page() -> str:
    library = [
        model for _, model in sorted(MODELS.items()) if model.declaration.__module__.startswith("gridsieve.")
    ]
    by_role = {role: [model for model in library if model.role is role] for role in ROLES}
    lines = [_INTRODUCTION, "| Kind | Models |", "|---|---|"]
    for role, models in by_role.items():
        links = ", ".join(f"[{model.record}](#{model.record.lower()})" for model in models)
        lines.append(f"| {role.name.capitalize()} | {links} |")
    for models in by_role.values():
        lines += (line for model in models for line in _section(model))
    return "\n".join(lines) + "\n"


def _section(model: Model) -> Iterator[str]:
    yield from ("", f"## {model.record}", "", inspect.cleandoc(model.declaration.__doc__ or ""), "")
    yield from ("| | Field | In the source | Unit | Bound |", "|---|---|---|---|---|")
    members = inspect.getmembers(model.declaration, lambda value: isinstance(value, Parameter))
    names = {parameter: name for name, parameter in members}
    for place, field in enumerate(model.parameters, 1):
        yield f"| {place} | {field.name} | `{names[field]}` | {field.unit} | {_bound(field)} |"
    equations = trace(model)
    for heading, rules in (
        ("Refusals", equations.requirements),
        ("Unmodelled", equations.omissions),
        ("Notes from `check`", equations.remarks),
    ):
        if rules:
            yield from ("", f"{heading}: {'; '.join(dict.fromkeys(message for _, message in rules))}.")


def _bound(field: Parameter) -> str:
    if field.above is not None:
        return f"above {field.above:g}"
    return "" if field.at_least is None else f"at least {field.at_least:g}"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())

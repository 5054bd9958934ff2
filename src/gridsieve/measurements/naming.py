"""What a channel's name says of it. Only our own names are trusted; the rest goes into a draft."""

import re

from gridsieve.measurements.channels import RADIANS, Channel

_UNITS = {
    "pu": "pu",
    "kV": "kv",
    "V": "v volt volts",
    "deg": "deg degree degrees °",
    "rad": "rad radian radians",
}
_UNIT_OF = {word: unit for unit, spellings in _UNITS.items() for word in spellings.split()}
_QUANTITIES = {
    "status": "status stat flags quality",
    "angle": "angle ang angl vang vangle vpha theta",
    "real": "real re",
    "imaginary": "imaginary imag",
    "magnitude": "magnitude mag volt vm vmag vphm",
}
_NO_VOLTAGE = re.compile(
    r"\b(i[abcmnp]?|iph[ma]|iang|current|amps?|amperes?|ka|hz|freq|frequency|mw|mvar|delta|speed|efd"
    r"|neg|negative|zero|[uv] ?(n|o|0))\b"
)
_PHASE = re.compile(r"\b(?:[uv]|phase )(ab|bc|ca|ba|cb|ac|a|b|c)[gn]?\b|\bu ?([123]{1,2})\b")
_OWN = re.compile(
    r"(?:bus (?P<before>\d+) )?(?P<kind>v|angle|status)(?:[_ ](?P<after>\d+))?"
    r"(?:[ ([]+(?P<unit>[^ )\]]+)[)\]]?)?"
)
_OWN_KINDS = {"v": ("magnitude", "pu"), "angle": ("angle", "deg"), "status": ("status", "")}


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).lower().replace("p.u.", "pu")
    return re.findall(r"[^\W\d_]+|\d+|°", spaced)


def unit_of(text: str) -> str:
    """Our spelling of a unit of voltage or angle, or nothing."""
    return _UNIT_OF.get("".join(words(text)), "")


def is_no_voltage(name: str) -> bool:
    """Whether the name speaks of a current, a frequency or the like."""
    return bool(_NO_VOLTAGE.search(" ".join(words(name))))


def describe(name: str, unit: str = "") -> Channel:
    """The channel of this name. `unit` is one that the source states apart from the name."""
    said = words(name)
    if own := _own(name, unit):
        return own
    if (unit and not unit_of(unit)) or (not unit and is_no_voltage(name)):
        return Channel(name)
    # A last `V` may be the quantity instead of its unit.
    is_stated = said[-1:] != ["v"] or name.endswith((")", "]"))
    unit = unit_of(unit or "".join(said[-1:] * is_stated))
    quantity = next((kind for kind, clues in _QUANTITIES.items() if set(clues.split()) & set(said)), "")
    if unit in RADIANS or (not unit and not quantity and "va" in said):
        quantity = "angle"
    elif not quantity and (unit or {"v", "u", "voltage"} & set(said)):
        quantity = "magnitude"
    if quantity == "angle" and unit not in RADIANS:
        unit = ""
    if quantity == "angle" and not {"angle", "ang"} & set(said):
        said = [word for word in said if word != "va"]  # Here it is the voltage's angle, not phase A.
    if not quantity or is_no_voltage(name):
        return Channel(name)
    found = _PHASE.search(" ".join(said))
    phase = (found[1] or found[2]).upper().translate(str.maketrans("123", "ABC")) if found else ""
    return Channel(name, quantity, unit, phase)


def _own(name: str, unit: str) -> Channel | None:
    """`V_16`, `angle_16 (rad)`, or `bus 16 V` as a long table or a replayed stream has it."""
    found = _OWN.fullmatch(name.strip().lower())
    if not found or not (bus := found["before"] or found["after"]):
        return None
    quantity, usual_unit = _OWN_KINDS[found["kind"]]
    if quantity == "status" or not (stated := found["unit"] or unit):
        return Channel(name, quantity, usual_unit, bus=int(bus))
    fits = unit_of(stated) and (unit_of(stated) in RADIANS) == (quantity == "angle")
    return Channel(name, quantity, unit_of(stated), bus=int(bus)) if fits else None

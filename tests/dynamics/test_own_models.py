"""Models that a user declares in a file."""

import re
from pathlib import Path

import numpy as np
import pytest

from gridsieve import InputError, check, simulate
from gridsieve.dynamics import load_models
from gridsieve.dynamics.binding import MODELS
from tests.small_cases import GENROU, machine_on_infinite_bus

MANUAL = (Path(__file__).parents[2] / "docs" / "simulation.md").read_text()
EXAMPLE = re.search(r"```python\n(from gridsieve.dynamics import .*?)```", MANUAL, re.DOTALL)[1]
FAULT = "fault bus 2 for 5cy"


@pytest.fixture
def declare(tmp_path):
    built_in = dict(MODELS)

    def from_text(text):
        (tmp_path / "mine.py").write_text(text)
        return load_models(tmp_path / "mine.py")

    yield from_text
    MODELS.clear()
    MODELS.update(built_in)


@pytest.mark.parametrize(
    "record", ["'MYGOV' 1 0.05 0.5 1 0 /", "'USRMDL' 1 'MYGOV' 5 0 0 4 1 0 0.05 0.5 1 0 /"]
)
def test_the_manuals_governor_is_tgov1_without_a_turbine(tmp_path, declare, record):
    theirs = simulate(machine_on_infinite_bus(tmp_path, GENROU, "'TGOV1' 1 0.05 0.5 1 0 0 0 0 /"), FAULT)
    case = machine_on_infinite_bus(tmp_path, GENROU, record)
    with pytest.raises(InputError, match="MYGOV of gen 2"):
        check(case)
    assert declare(EXAMPLE) == ["MYGOV"]
    np.testing.assert_allclose(simulate(case, FAULT), theirs, atol=1e-9)
    assert "These models are the user's own: MYGOV." in check(case).notes


def test_a_model_that_is_declared_again_takes_effect(tmp_path, declare):
    case = machine_on_infinite_bus(tmp_path, GENROU, "'MYGOV' 1 0.05 0.5 1 0 /")
    declare(EXAMPLE)
    simulate(case, FAULT)
    declare(EXAMPLE[: EXAMPLE.index("return")] + "return demand\n")  # which has no state
    table = simulate(case, FAULT)
    np.testing.assert_allclose(table["pm_2_1"], 0.8 - (table["speed_2_1"] - 1) / 0.05, atol=1e-3)


def test_a_model_that_cannot_start_at_rest_is_named(tmp_path, declare, caplog):
    declare(EXAMPLE.replace('setpoint("p_ref")', "0.5"))
    case, note = machine_on_infinite_bus(tmp_path, GENROU, "'MYGOV' 1 0.05 0.5 1 0 /"), "MYGOV does not start"
    assert f"{note} at rest: gen 2 id 1." in check(case).notes
    simulate(case, until=0.1)
    assert any(note in each.message and each.levelname == "WARNING" for each in caplog.records)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("MYGOV", "TGOV1", "TGOV1 is built in"),
        ("MYGOV", "my gov", "letters or digits"),
        ("def p_mech", "def power", "needs a method called p_mech"),
        ("speed", "omega", "reads omega"),
        ("return lag", "lag", "must return a signal"),
        ("(speed - 1)", "(1 if speed > 1 else 0)", r"mine.py line \d+: .*where\(\)"),
        ("(speed - 1)", "(0 if self.droop == 0 else speed)", r"where\(\)"),
        ("class ", "clas ", "SyntaxError"),
        ("@model", "# @model", "declares no model"),
    ],
)
def test_a_bad_declaration_names_its_cause_and_is_not_kept(declare, old, new, cause):
    with pytest.raises(InputError, match=cause):
        declare(EXAMPLE.replace(old, new))
    assert "MYGOV" not in MODELS

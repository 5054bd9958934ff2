import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridsieve.errors import InputError
from gridsieve.grid.case import DynamicRecord
from gridsieve.grid.dyr import parse_number, read_dyr
from gridsieve.grid.loading import load_case

WHOLE_FILE = b"".join(load_case("ieee39").dynamics_file.read_bytes().splitlines(keepends=True)[:8])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("dyr") / "grid.dyr"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_dyr(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_records_as_people_write_them(read, encoding, newline):
    lines = [
        "7 'GENCLS' 1 3.5 0 / Malmö's unit, 50 MW/min",
        "// 8 'GENCLS' 1 3.5 0 /",
        "@! a comment",
        "  12,'sexs  ','g ', 0.1,,",
        "",
        "\t1.0D+2/",
    ]
    assert read(newline.join(lines), encoding) == (
        DynamicRecord("GENCLS", 7, "1", ("3.5", "0"), "grid.dyr line 1"),
        DynamicRecord("SEXS", 12, "G", ("0.1", "", "1.0D+2"), "grid.dyr line 4"),
    )


def test_odd_records_come_through(read):
    records = read("5 'USRMDL' 1 'A/B' 4\n0 'NAME' 2 /\nLine 'Toggle' L_8 2.0 /\n0 'SYSANG' /")
    assert [(r.model, r.bus, r.values) for r in records] == [
        ("USRMDL", 5, ("A/B", "4", "0", "NAME", "2")),
        ("TOGGLE", None, ("2.0",)),
        ("SYSANG", 0, ()),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 'GENCLS' 1 3 0 /\n2 'GENCLS' 1\n3", "line 2: .*truncated"),
        ("1 'GENCLS' 1 3 0\n2 'GENCLS' 1 3 0 /", "line 1: .*no closing slash .* line 2"),
        ("1 'GENROU' 1 3 0 /\n0.5 0.2 /", "line 2: expected a record"),
    ],
)
def test_broken_records_name_their_line(read, text, message):
    with pytest.raises(InputError, match=f"grid.dyr {message}"):
        read(text)


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=12),
    exponent=st.sampled_from("eEdD"),
    data=st.data(),
)
def test_values_survive_any_layout(read, values, exponent, data):
    gap = st.sampled_from([" ", ",", " , ", "\t", "\n", ",\n  ", "\n,"])
    fields = ["'MODEL'", "'1'", *(f"{value:.17e}".replace("e", exponent) for value in values)]
    (record,) = read("3" + "".join(data.draw(gap) + field for field in fields) + " /")
    assert [parse_number(value) for value in record.values] == values


@given(st.text("0123 ,/'\"\nGEN.-²@!", max_size=40))
def test_any_text_gives_records_or_an_input_error(read, text):
    with contextlib.suppress(InputError):
        assert len(read(text)) <= text.count("/")


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 400),
            st.integers(0, 30),
            st.one_of(st.binary(max_size=4), st.sampled_from([b"/", b"'", b"\n", b",,", b"9" * 5000])),
        ),
        max_size=4,
    )
)
def test_a_damaged_file_gives_records_or_an_input_error(tmp_path_factory, damage):
    content = WHOLE_FILE
    for start, length, replacement in damage:
        content = content[:start] + replacement + content[start + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.dyr"
    path.write_bytes(content)
    try:
        assert all(record.model and record.id for record in read_dyr(path))
    except InputError as error:
        assert "damaged.dyr" in str(error)


def test_a_second_record_on_a_line_is_not_skipped_silently(read):
    first, second = "1 'GENCLS' 1 3 0 /", "2 'GENCLS' 1 4 0 /"
    with pytest.raises(InputError, match="line 1 has a second record"):
        read(first + second)
    assert len(read(f"{first} // {second}\n/ {second}")) == 1


@pytest.mark.parametrize("mark", ["0 / END OF DATA", "Q", "end"])
def test_a_mark_at_the_end_is_no_record(read, mark):
    (record,) = read(f"1 'GENCLS' 1 3\n0 /\n{mark}\n")
    assert record.values == ("3", "0")


def test_a_bus_number_too_long_to_be_one_is_none(read):
    assert read("9" * 5000 + " 'GENCLS' 1 3 0 /")[0].bus is None


@pytest.mark.parametrize(("text", "value"), [("1.5D-2", 0.015), ("-.5", -0.5), ("+3.", 3), ("2e1", 20)])
def test_fortran_numbers(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1_0", "1.0.0", "O.5"])
def test_other_text_is_no_number(text):
    with pytest.raises(ValueError, match="not a finite number"):
        parse_number(text)


def test_every_public_file_parses(reference_data):
    paths = list(reference_data.rglob("*.dyr"))
    assert len(paths) > 20
    assert all(read_dyr(path) for path in paths)


@pytest.mark.parametrize("name", ["activsg200", "hawaii40", "nordic44", "npcc140", "wecc240"])
def test_public_machine_records_match_the_running_units(reference_data, name):
    folder = reference_data / "cases" / name
    case = load_case(*folder.glob("*.[rR][aA][wW]"), *folder.glob("*.dyr"))
    machines = [(r.bus, r.id) for r in case.records if r.model.startswith(("GEN", "REGC"))]
    units = zip(case.buses.number[case.generators.bus].tolist(), case.generators.id, strict=True)
    assert sorted(machines) == sorted(units)

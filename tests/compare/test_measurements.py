import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compare.fake_study import rows
from hpcc_study.errors import InputError
from hpcc_study.store.measurements import read_measurements
from hpcc_study.store.numbers import readings
from hpcc_study.store.schema import MEASUREMENTS

TABLE = rows({"native": 1, "NA": 1.3}, blocks=2, ppns=(2,))
HEADER = ",".join(MEASUREMENTS)


def sheet(number=str, delimiter=",", header=MEASUREMENTS, order=list):
    buffer = io.StringIO()
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in TABLE]
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(map(order, [header, *cells]))
    return buffer.getvalue()


def read(folder, content):
    file = folder / "measurements.csv"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_measurements(file)


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


PLAIN = sheet()
SAME = {
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16 and tabs": sheet(delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-be"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + sheet(delimiter=";"),
    "decimal commas": sheet(german, ";"),
    "quoted decimal commas": sheet(german),
    "thousands": sheet("{:,}".format),
    "thin spaces": sheet(lambda number: german(number).replace(".", "\u202f"), ";"),
    "floats": sheet(lambda number: str(float(number))),
    "exponents": sheet("{:.9E}".format),
    "title and empty rows": "R\xe9sultats, runtime\n\n,,,\n".encode("cp1252") + PLAIN.encode() + b",,,,\n\n",
    "reordered": sheet(order=lambda row: [*reversed(row), "remark"]),
    "recased": sheet(header=[name.replace("_", " ").title() for name in MEASUREMENTS]),
    "no ranks": sheet(order=lambda row: row[:-1]),
    "pasted twice": PLAIN * 2,
}


@pytest.mark.parametrize("form", SAME)
def test_a_spreadsheets_form_reads_the_same(tmp_path, form):
    found = read(tmp_path, SAME[form])
    assert found == [dict(zip(MEASUREMENTS, map(str, row), strict=True)) for row in TABLE]


def lines(*texts):
    return "\n".join([HEADER, *texts, ""])


ROW = "a,1,native,hpl,1,2,1,divided,2000,elapsed_s,1.5,s,2"
OTHER = ROW.replace("a,1,", "b,2,")
REFUSED = {
    "line 1: no header": "",
    "workbook": b"PK\x03\x04abc",
    "not text": b"\x1f\x8b\x08\0\0",
    "line 1: column 'size' is missing": PLAIN.replace("size", "n"),
    "column 'value' appears more": PLAIN.replace("ranks", "Value"),
    "line 2: 14 cells": lines(ROW.replace("1.5", "1,5")),
    "line 3: 4 cells": lines(ROW, "b,2,native,hp"),
    "line 2: this is not CSV": lines('"' + ROW, OTHER),
    "line 2: value is empty": lines(ROW.replace("1.5", "")),
    "line 2: value is 'inf'": lines(ROW.replace("1.5", "inf")),
    "line 2: value is '1e999'": lines(ROW.replace("1.5", "1e999")),
    "line 2: value is '01.Mai'": lines(ROW.replace("1.5", "01.Mai")),
    "line 2: block is '1.5'": lines(ROW.replace("a,1,", "a,1.5,")),
    "line 2: '1,500' could be 1500 or 1.5": lines(ROW.replace("1.5", '"1,500"')),
    "line 2: '1.500' could be": lines(ROW.replace("1.5", "1.500")).replace(",", ";"),
    "line 3: '12.345.678' does not fit": lines(ROW, OTHER.replace("1.5", "12.345.678")),
    "line 3: a second elapsed_s": lines(ROW, ROW.replace("1.5", "1.6")),
    "line 3: elapsed_s is in 'ms'": lines(ROW, OTHER.replace(",s,", ",ms,")),
    "line 3: runtime 'Native' is 'native'": lines(ROW, OTHER.replace("native", "Native")),
    "line 3: benchmark 'hpl.' is 'hpl'": lines(ROW, OTHER.replace("hpl", "hpl.")),
    "line 3: runtime is empty": lines(ROW, OTHER.replace("native", "")),
    "line 3: size is empty": lines(ROW, ROW.replace("2000,elapsed", ",launch")),
    "line 2, runtime: '=1' cannot be a name": lines(ROW.replace("native", "=1")),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_ambiguous_or_broken_is_refused_by_line(tmp_path, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, REFUSED[message])


def test_unpaired_launches_with_equal_values_all_count(tmp_path):
    unpaired = [ROW.replace("a,1,", start) for start in ("a,,", "b,,", ",,", ",,")]
    assert len(read(tmp_path, lines(*unpaired))) == 4


@settings(derandomize=True)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_survives_either_convention(number):
    assert readings(f"{number:,}")["."] == readings(german(number))[","] == number


@settings(derandomize=True, deadline=None)
@given(st.integers(0, len(PLAIN)), st.integers(0, 9), st.text(',;."\n\0-e19\u0663\u00b2 ', max_size=5))
def test_damage_is_read_or_refused_but_never_crashes(tmp_path_factory, at, cut, junk):
    try:
        found = read(tmp_path_factory.getbasetemp(), PLAIN[:at] + junk + PLAIN[at + cut :])
    except InputError as error:
        assert "measurements.csv" in str(error)
    else:
        assert len(found) == len(TABLE)


def test_32_runtimes_and_a_control_fit(tmp_path):
    table = [ROW.replace("a,1,native", f"a{number},1,r{number}") for number in range(34)]
    assert len(read(tmp_path, lines(*table[:33]))) == 33
    with pytest.raises(InputError, match="34 runtimes"):
        read(tmp_path, lines(*table))

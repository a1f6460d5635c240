"""Files give the text that release 1.0.0 read from them, in every encoding that it accepted."""

import codecs
import random

import pytest

from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.store.sheet import Sheet
from hpcc_study.text import read_text

WESTERN = [
    "\xb5s",
    "\xe9",
    "\xb0C",
    "R\xe9sultats",
    "\u20ac",
    "\u201cx\u201d",
    "m\xb2",
    "\xb15 %",
    "\xc9T\xc9",
    "s",
]
ANY = [*WESTERN, "\u03bcs", "\u65e5\u672c\u8a9e", "\U0001f600", "\u0422\u0435\u0441\u0442"]
MARKED = ["utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be", *MARKED])
def test_tables_and_settings_keep_their_values(tmp_path, encoding):
    chance, file = random.Random(1), tmp_path / "file"
    for _ in range(150):
        comment, unit = chance.choices(WESTERN if encoding == "cp1252" else ANY, k=2)
        top, end = chance.choice(["", f"# {comment}\n"]), chance.choice(["\n", "\r\n", "\r"])
        count = chance.choice([1, 2, 400])
        file.write_text(top + "value,unit\n" + f"1.5,{unit}\n" * count, encoding, newline=end)
        rows = [row for _, row in Sheet(file, ["value", "unit"]).rows()]
        assert rows == [{"value": "1.5", "unit": unit}] * count
        value = chance.choice([unit, rf"^\(\d+\)\.*{unit}$"])
        file.write_text(f"{top}a = '{value}'\n", encoding, newline=end)
        assert Source.read(file).table() == {"a": value}


def as_released(data):
    wide = "utf-32" if data.startswith(codecs.BOM_UTF32) else "utf-16"
    text = data.decode(wide if data.startswith(codecs.BOM_UTF16) else "utf-8-sig", errors="replace")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


@pytest.mark.parametrize("encoding", ["utf-8", *MARKED])
def test_damaged_output_reads_as_released(tmp_path, encoding):
    chance, file = random.Random(1), tmp_path / "output"
    for _ in range(500):
        data = bytearray(
            f"{chance.choice(WESTERN)} Time = 12.345\r\n".encode(encoding) * chance.choice([1, 99])
        )
        for _ in range(chance.randrange(4)):
            data.insert(chance.randrange(4, len(data)), chance.choice(b"\0\x81\xa0\xb5\xd8\xff"))
        file.write_bytes(data := bytes(data[: chance.choice([None, -1])]))
        assert read_text(file, 1 << 20, "an output") == as_released(data)


def test_a_workbook_is_refused(tmp_path):
    (file := tmp_path / "measurements.csv").write_bytes(b"\xd0\xcf\x11\xe0\x81\0\0")
    with pytest.raises(InputError, match=r"measurements\.csv is not text: it may be a workbook"):
        Sheet(file, ["value", "unit"])

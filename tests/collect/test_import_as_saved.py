"""An output gives the same figures however it was saved or logged, and no wrong one when it is cut."""

import re
from pathlib import Path

import pytest

from collect.test_import_cases import TEXTS, everything
from collect.test_import_described import HPCG, npb, osu
from collect.test_importing import Folder
from hpcc_study.collect.importing import rebuild
from hpcc_study.store.folder import Results

WHOLE_HPCC = (Path(__file__).parent.parent / "workloads/fixtures/whole.txt").read_text()

SAVED = {
    "CRLF and UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CR and a mark": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "tabs and blank lines": lambda text: "\n  " + re.sub(" +", "\t", text).replace("\n", " \n\n  "),
    "hard spaces": lambda text: text.replace(" ", "\u00a0"),
    "no last line end": lambda text: text.rstrip(),
    **{
        prefix: lambda text, prefix=prefix: "".join(prefix + line for line in text.splitlines(keepends=True))
        for prefix in (
            "2026-01-05T10:00:01.1234567Z  0: ",
            "[2026-01-05 10:00:01] ",
            "Jan 05 10:00:01 ",
            "10:00:01 [0] ",
            "[1,0][n01:42]<stdout>: ",
            "[   12.345] ",
        )
    },
}


@pytest.mark.parametrize("case", sorted(TEXTS))
def test_the_figures_do_not_depend_on_how_the_text_was_saved(tmp_path, case):
    (clean := Folder(tmp_path)).add(TEXTS[case])
    for number, (name, saved) in enumerate(SAVED.items()):
        (tmp_path / str(number)).mkdir()
        (other := Folder(tmp_path / str(number))).add(saved(TEXTS[case]))
        assert everything(other) == everything(clean) != [], name


@pytest.mark.parametrize(
    "case",
    [
        "hpl-netlib",
        "imb-mpi1",
        "ior",
        "mdtest",
        "io500",
        "io500-full",
        "osu-mbw-mr",
        "ior-io500-phase",
        "stream",
        "babelstream",
        "nccl",
        "lammps",
        "linpack",
        "fio-two-groups",
        "gromacs",
        "hyperfine-2",
    ],
)
def test_a_text_that_is_cut_anywhere_gives_no_wrong_figure(case):
    from hpcc_study.workloads.formats.catalog import all_formats, split

    def figures(text):
        readings = (format.read(piece.text) for format, piece in split(text, formats, ""))
        found = (result for reading in readings if reading.status == "ok" for result in reading.results)
        return {(r.benchmark, r.size, *pair) for r in found for pair in r.values.items()}

    formats, text = all_formats(), TEXTS[case]
    whole = figures(text)
    for end in (
        found.end() for found in re.finditer(r"[0-9](?=[0-9.e+]+\s)|INV", text) if found.end() % 3 == 0
    ):
        assert figures(text[:end]) <= whole, text[end - 60 : end]


def test_a_job_log_of_many_programs_gives_what_each_gives_alone(folder, tmp_path):
    parts = [
        WHOLE_HPCC,
        *(TEXTS[n] for n in ("hpl-intel", "imb-mpi1", "ior", "mdtest", "io500")),
        osu(),
        npb(),
        HPCG,
    ]
    log = "".join(f"2026-01-05T10:00:01Z {line}\n" for line in "job step\n".join(parts).splitlines())
    assert "12 added" in folder.add(log).output
    (tmp_path / "apart").mkdir()
    apart = Folder(tmp_path / "apart")
    for number, part in enumerate(parts):
        apart.add(part, name=str(number))
    assert everything(folder) == everything(apart)
    before = folder.files()
    assert "12 already there" in folder.add(log).output
    rebuild(Results(folder.path))
    assert folder.files() == before

"""Each warning has a code of its own, also in the tables of the formats that stored none."""

import csv
from pathlib import Path

import pytest

from hpcc_study.model.outcome import Outcome
from hpcc_study.model.warnings import WarningCode
from hpcc_study.store.migrations import stored_warnings

TESTS = Path(__file__).parents[1]


def test_no_two_warnings_share_a_code():
    assert len(WarningCode) == len(WarningCode.__members__)


def test_the_warnings_of_a_row_come_back_whatever_their_text():
    warned = [WarningCode.STATIC_MPI(), WarningCode.CUT_ROW()]
    warned += [WarningCode.FORMAT(text="FFT used 1; of {2} ranks"), WarningCode.WITHOUT_TURNS(why="a; b")]
    outcome = Outcome(warned=warned)
    assert stored_warnings("; ".join(outcome.warnings), " ".join(outcome.warning_codes)) == warned


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("", []),
        ("exit status 1 after a complete run; FFT used 2 of 3 ranks", ["exit-status", "fft-subset"]),
        ("it ran whole, without turns: boxed used CPU time while it waited", ["without-turns"]),
        ("its image lacks the program, so it ran the host's /bin/x", ["hosts-program"]),
        ("it ran with type a, and import-0001 with type b", ["other-settings"]),
        ("it ran with type a, and import-0001 with type b: it is kept apart as x", ["kept-apart"]),
        ("hpl ran with NB=8 on 1 x 2, but NB=4 on 1 x 2 in import-0001", ["other-tuning"]),
        ("its residual check was turned off", ["format"]),
    ],
)
def test_old_warnings_get_their_codes(text, codes):
    assert [warning.code for warning in stored_warnings(text, "")] == codes


def test_the_warnings_of_the_released_folders_are_all_known():
    texts = set()
    for table in (*TESTS.glob("store/format-[12]*/runs.csv"), TESTS / "collect/released-import/runs.csv"):
        texts |= {row["warnings"] for row in csv.DictReader(table.read_text().splitlines())}
    codes = {warning.code for text in texts for warning in stored_warnings(text, "")}
    assert codes and WarningCode.FORMAT not in codes

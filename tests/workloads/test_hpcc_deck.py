import csv
from pathlib import Path

import pytest

from hpcc_study.errors import InputError
from hpcc_study.workloads.hpcc.deck import parse_deck, read_deck
from workloads.real_hpcc import cell_of, inputs_of

SAMPLES = Path(__file__).parents[3] / "shared/samples"
DECK = inputs_of(cell_of("hpl", 6, 5000), nb=100)["hpccinf.txt"]


def edited(changes):
    return "".join(f"{changes.get(number, line)}\n" for number, line in enumerate(DECK.splitlines(), 1))


def test_a_written_deck_reads_back_and_fits_hpccs_line_buffer():
    deck = parse_deck(DECK)
    assert (deck.sizes, deck.block_sizes, deck.grids, deck.unused) == ([5000], [100], [(2, 3)], [])
    assert len(DECK.splitlines()) == 36
    assert max(map(len, DECK.splitlines())) <= 80


def test_nb_comes_from_the_study_then_the_deck_then_the_default():
    def nb(**tuning):
        return parse_deck(inputs_of(cell_of("hpl"), **tuning)["hpccinf.txt"]).block_sizes

    assert (nb(nb=7, deck=DECK), nb(deck=DECK), nb()) == ([7], [100], [192])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_however_it_was_saved(tmp_path, encoding, end):
    text = edited({2: "Universit\xe9", 5: "2", 6: "\t10\t20 30 Ns (40 is too many)"})
    (tmp_path / "d").write_bytes(text.replace("\n", end).encode(encoding))
    assert read_deck(tmp_path / "d").sizes == [10, 20]


def test_several_tuning_values_give_one_run_and_a_warning(tmp_path, capsys):
    (tmp_path / "d").write_text(edited({14: "3", 15: "1 0 2", 33: "1", 34: "9000"}))
    written = inputs_of(cell_of("hpl"), deck=read_deck(tmp_path / "d").text)["hpccinf.txt"]
    assert (parse_deck(written).tuning["pfact"], parse_deck(written).unused) == (1, [])
    said = capsys.readouterr().err
    assert "line 15: of 3 values of PFACT, only the first (1)" in said
    assert "line 33" in said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({5: "4"}, "line 6: line 5 announces 4 values of N, and this line gives 1"),
        *(({6: n}, "line 6: expected N") for n in ("10,000", "10 000", "1e4", "10.000", "", "9" * 5000)),
        ({6: "3000000000"}, "line 6: N is 3000000000"),
        ({7: "21"}, "line 7: the count of NB is 21"),
        ({8: "0"}, "line 8: NB is 0"),
        ({13: "-16.0"}, "line 13: a threshold of -16.0 turns the checks off"),
        ({13: "16,0"}, "line 13: expected the residual threshold"),
        ({23: "6"}, "line 23: BCAST is 6"),
    ],
)
def test_a_bad_line_is_named(changes, message):
    with pytest.raises(InputError, match=f"HPL.dat, {message}"):
        parse_deck(edited(changes), "HPL.dat")


@pytest.mark.parametrize("number", range(31))
def test_a_cut_lost_or_doubled_line_is_refused(number):
    lines = DECK.splitlines(keepends=True)
    with pytest.raises(InputError, match=f"line {number + 1}: missing"):
        parse_deck("".join(lines[:number]))
    for damaged in (lines[:number] + lines[number + 1 :], lines[: number + 1] + lines[number:]):
        with pytest.raises(InputError, match=r"line \d+"):
            parse_deck("".join(damaged))


def test_a_deck_without_ptrans_lines_is_completed():
    assert inputs_of(cell_of("hpl", 6, 5000), deck="\n".join(DECK.splitlines()[:31]))["hpccinf.txt"] == DECK


def test_files_that_are_no_deck(tmp_path):
    (tmp_path / "big").write_bytes(b"1\n" * (1 << 20))
    for name, message in (("absent", "Cannot read"), (".", "Cannot read"), ("big", "over 1 MiB")):
        with pytest.raises(InputError, match=message):
            read_deck(tmp_path / name)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the outside samples are not here")
def test_other_peoples_decks():
    with (SAMPLES / "expected.tsv").open() as file:
        expected = {(row["file"], row["key"]): row["value"] for row in csv.DictReader(file, delimiter="\t")}
    refused = {"deck-09.txt": "line 6: line 5 announces 4", "deck-10.txt": "line 27: missing"}
    for path in (SAMPLES / "decks").iterdir():
        if path.name in refused:
            with pytest.raises(InputError, match=refused.pop(path.name)):
                read_deck(path)
            continue
        deck = read_deck(path)
        for key, values in (("Ns", deck.sizes), ("NBs", deck.block_sizes)):
            assert " ".join(map(str, values)) == expected[f"decks/{path.name}", key]
    assert not refused

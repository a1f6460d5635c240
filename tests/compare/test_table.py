"""The terminal's tables line up, and a user's text is never read as markup."""

from as_user import hpcc_study
from hpcc_study.analyse.table import _with_remarks
from hpcc_study.console import out


def test_columns_line_up_and_a_users_text_stays_text():
    figures = {"95% interval": "+28.1 to +31.9", "verdict": "slower"}
    cells = [{"unit": unit, **figures} for unit in ("[bold]:cat:", "\u79d2")]
    lines = _with_remarks([{"note": note, "confounders": ""} for note in ("a remark", "")], cells)
    assert [line.plain for line in lines] == [
        "unit           95% interval  verdict",
        "[bold]:cat:  +28.1 to +31.9  slower",
        "    a remark",
        "\u79d2           +28.1 to +31.9  slower",
    ]
    assert str(lines[1].get_style_at_offset(out, -1)) == "bold red"


def test_the_listing_of_runtimes_keeps_a_users_text(tmp_path):
    (tmp_path / "definitions/runtimes").mkdir(parents=True)
    (tmp_path / "definitions/runtimes/mine.toml").write_text('command = ["[bold]absent", "{program}"]')
    listing = hpcc_study("runtimes", cwd=tmp_path)
    assert "[bold]absent" in listing.partition("\nmine ")[2]

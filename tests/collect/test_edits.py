from hpcc_study.store.folder import Results
from hpcc_study.store.tables import replace_tables


def test_only_an_edited_table_is_kept(tmp_path, capsys):
    results, table = Results(tmp_path), tmp_path / "measurements.csv"
    for text in ("first", "second \udcff"):
        replace_tables(results, {table.name: text})
    assert [file.name for file in tmp_path.glob("*.csv")] == [table.name]
    assert not capsys.readouterr().err

    for number in (1, 2):
        table.write_text(f"edit {number}")
        replace_tables(results, {table.name: "third"})
        assert f"kept as measurements.edited-{number}.csv" in capsys.readouterr().err
    assert [file.read_text() for file in sorted(tmp_path.glob("*.csv"))] == ["third", "edit 1", "edit 2"]

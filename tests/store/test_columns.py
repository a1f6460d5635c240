"""Python, R and the docs take the columns and the number formats from the same files."""

import random

import pytest

from hpcc_study.analyse.shown import show_number, show_percent
from hpcc_study.model.cell import Cell, Metric
from hpcc_study.resources import definition_rows
from hpcc_study.store import schema
from report.r_session import output


def test_every_column_has_a_type_and_is_in_a_table():
    typed = {name for table in schema.TABLES for name in schema.column_types(table)}
    rows = definition_rows("columns.csv")
    assert typed == {name for row in rows for name in row["columns"].split()}
    assert {row["type"] for row in rows} == {"text", "flag", "integer", "whole", "number"}


def test_records_are_written_in_the_order_of_their_columns():
    assert Metric._fields == schema.METRICS
    assert schema.RUNS[:9] == schema.MEASUREMENTS[:9] == ("run_id", "block", "runtime", *Cell._fields)


@pytest.mark.slow
def test_the_terminal_and_the_report_show_a_number_alike():
    chance = random.Random(4)
    numbers = [0, 0.04, -0.04, 9.996, 99.94, 99.96, 999.6, 1e7]
    numbers += [chance.choice([-1, 1]) * 10 ** chance.uniform(-9, 9) for _ in range(100)]
    shown = output(
        "-e",
        f'invisible(source("stats/load.R", chdir = TRUE)); x <- c({", ".join(map(repr, numbers))}); '
        'writeLines(paste(show_number(x), show_percent(x, minus = "-")))',
    )
    assert shown.splitlines() == [f"{show_number(x)} {show_percent(x)}" for x in numbers]

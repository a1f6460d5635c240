"""The precision rule, with real launches and real R."""

import re
from collections import Counter

import pytest

from outside_slurm import Study, outside_slurm

pytestmark = pytest.mark.slow

NARROW, WIDE = 100, 120


def test_only_the_wide_cell_gets_more_blocks(tmp_path):
    with outside_slurm() as slurm:
        study = Study(slurm, tmp_path)
        study.keys |= {"runtimes": ["native"], "repetitions": 10}
        study.cells["size"] = [NARROW, WIDE]
        study.sweep()

        # No real launch is reliably precise, so the rates are set: equal in one cell, erratic in the other.
        for row in study.assert_complete(40):
            erratic = int(row["size"]) == WIDE and row["runtime"] == "native" and int(row["block"]) % 2
            file = study.results / "runs" / row["run_id"] / "hpccoutf.txt"
            rate = (0.002 if erratic else 0.001) + int(row["block"]) * len(row["runtime"]) * 1e-8
            file.write_text(re.sub("HPL_Tflops=.*", f"HPL_Tflops={rate}", file.read_text()))

        study.keys |= {"precision": "2%", "max_repetitions": 12}
        said = study.sweep().said
        assert "1 cell(s) are not yet as precise" in said
        assert said.count(f"s{WIDE}, are less precise than asked after 12 blocks") == 1
        assert Counter(int(row["size"]) for row in study.assert_complete(44)) == {NARROW: 20, WIDE: 24}
        assert "To run: 0 launches" in study.sweep().said
        study.assert_complete(44)

        del study.keys["precision"], study.keys["max_repetitions"]
        for _ in range(2):
            study.run("plan", *study.files())
            assert study.manifest()["analysis"]["had_precision"]

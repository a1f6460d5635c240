"""The compare stage: measurements.csv to comparisons.csv and summary.csv."""

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import SCRIPTS, run_r
from hpcc_study.store.folder import Results


def compare(results: Results, options: Options) -> bool:
    """Says whether the tables changed."""

    def tables() -> list[bytes]:
        files = (results / "comparisons.csv", results / "summary.csv")
        return [file.read_bytes() for file in files if file.is_file()]

    before = tables()
    run_r(SCRIPTS / "compare.R", results, options)
    return tables() != before

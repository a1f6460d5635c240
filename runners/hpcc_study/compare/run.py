"""The compare stage: measurements.csv to comparisons.csv and summary.csv."""

from hpcc_study.compare.options import Options
from hpcc_study.compare.rscript import SCRIPTS, run_r
from hpcc_study.results.folder import Results


def compare(results: Results, options: Options) -> None:
    run_r(SCRIPTS / "compare.R", results, options)

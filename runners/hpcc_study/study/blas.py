"""Keep a study from sweeping the threads of a BLAS that has none."""

from hpcc_study.errors import InputError
from hpcc_study.plan.cells import Cells
from hpcc_study.provision.toolchain import Toolchain


def serial_blas(toolchain: Toolchain, cells: Cells) -> str:
    """Refuse such a study, or give a warning if the site file names that BLAS itself."""
    threaded = [name for name, p in cells.cells.items() if p.cell.threads > 1 and p.benchmark.uses_blas]
    if not threaded or toolchain.blas.threading != "serial":
        return ""
    problem = f"{toolchain.blas} is a serial BLAS, so {threaded[0]} would compute with one thread a rank."
    if toolchain.given_blas:
        return problem
    raise InputError(
        f"{problem} Add a threaded one to 'modules' in the site file, or set threads = 1 in the study. "
        "To measure with this one anyway, name it as 'build.blas'."
    )

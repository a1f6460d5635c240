"""Run ruff, mypy, import-linter, shellcheck and lintr over the project."""

import os
import re
import subprocess
import sys
from pathlib import Path

from hpcc_study.provision.tools import find_tool, install_prefix, installable, rscript
from hpcc_study.resources import ROOT, default_cache

FOLDERS = ("definitions", "slurm_scripts", "runners", "stats", "figures", "report", "tests")


def r_with_lintr():
    path, env = rscript()
    if subprocess.run([path, "-e", "library(lintr)"], env=env, capture_output=True).returncode:
        prefix = install_prefix(default_cache() / "tools" / "lintr", installable()["Rscript"], "lintr")
        path = prefix / "bin" / "Rscript"
    return path, env


# The number of the test for unassigned variables, or a range of tests.
TURNS_IT_OFF = re.compile(r"(SC|\b)2154\b|disable=\S*\b(all\b|(SC)?\d+-(SC)?\d+)")


def with_unassigned_allowed():
    """List the scripts, and the files that write or check scripts, which turn that test off."""
    files = [ROOT / ".ci/run", ROOT / "Makefile"]
    files += [f for d in FOLDERS for f in (ROOT / d).rglob("*") if f.suffix in (".sh", ".j2", ".py")]
    lines = ((file, line) for file in files for line in file.read_text().splitlines())
    return sorted({str(f) for f, line in lines if "shellcheck" in line.lower() and TURNS_IT_OFF.search(line)})


def main():
    if found := with_unassigned_allowed():
        sys.exit(f'Declare what a script is given, as in : "${{name:?}}". These turn the test off: {found}')
    scripts = [".ci/run", *(str(f.relative_to(ROOT)) for d in FOLDERS for f in (ROOT / d).rglob("*.sh"))]
    r, r_env = r_with_lintr()
    lintr = (
        "found <- lapply(c('stats', 'figures', 'report', 'tests'), lintr::lint_dir);"
        "for (lints in found) print(lints); quit(status = sum(lengths(found)) > 0)"
    )
    shellcheck = [find_tool("shellcheck", default_cache()).path, "--external-sources", "--norc"]
    checks = {
        "ruff": ([sys.executable, "-m", "ruff", "check", "."], None),
        "ruff format": ([sys.executable, "-m", "ruff", "format", "--check", "."], None),
        "mypy": ([sys.executable, "-m", "mypy"], None),
        "import-linter": ([Path(sys.executable).with_name("lint-imports"), "--no-cache"], None),
        "shellcheck": ([*shellcheck, *scripts], os.environ | {"SHELLCHECK_OPTS": ""}),
        "lintr": ([r, "-e", lintr], r_env),
    }
    running = {name: subprocess.Popen(command, env=env, cwd=ROOT) for name, (command, env) in checks.items()}
    if failed := [name for name, process in running.items() if process.wait()]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

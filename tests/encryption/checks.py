"""What several tests expect of a run."""

import re
import subprocess

MARKER = b"PLAIN-TEXT-MARK"


def assert_stopped(run, reason):
    assert run.status == 1, run.output
    assert f"aesgcm: {reason}" in run.output
    assert "finished" not in run.output


def symbols(library, kinds, pattern=r"MPIX?_[A-Z][a-z_0-9]*[a-z]"):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(rf" [{kinds}] ({pattern})$", listing, re.MULTILINE))


def loaded_by(program, stem):
    return re.search(rf"{stem}\.so\S* => (\S+)", subprocess.check_output(["ldd", program], text=True))[1]

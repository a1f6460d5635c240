"""Take out of a text whatever may be a secret."""

import os
import re
from collections.abc import Mapping, Sequence

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Site
from hpcc_study.secrets import marks
from hpcc_study.secrets.rule import is_secret, without_secrets

_REMOVED = "[removed]"

# A help desk needs the values of these. That of any other variable is removed, as its name proves nothing.
_NEEDED = re.compile(
    r"(USER|LOGNAME|HOSTNAME|LANG|LC_\w+|TERM|SHELL|_|LOADEDMODULES|BASH_FUNC_(ml|module|_module_raw)%%)$"
    r"|(SLURM|SBATCH|LMOD|MODULES?|OMP|OMPI|PMIX|PRTE|MPIR|MPICH|I_MPI|MKL|UCX|FI|OPENBLAS|EBVERSION)"
)
_SHORTEST, _SHORTEST_NAMED = 8, 4  # A shorter value would also match ordinary words and numbers.

_PERSONAL = re.compile(r"""(--(?:mail-user|comment|export)[= ])(\\?"[^"\n]*"|[^\s"]+)""")


def _is_private(name: str, value: str) -> bool:
    if is_secret(name, value):
        return True
    # Unlike Path.exists, this answers for a text that is too long to be a path.
    is_path = value.startswith("/") and os.path.lexists(value.partition(":")[0])
    return len(value) >= _SHORTEST and not is_path and not _NEEDED.match(name)


class Redactor:
    """It removes the values of variables wherever they appear, and what looks like a password or a token."""

    def __init__(self, site: Site, runtimes: Sequence[Runtime], env: Mapping[str, str]) -> None:
        tables = [
            os.environ,
            env,
            site.env,
            *(t for r in runtimes for t in (r.spec.env, r.spec.tool_env, r.spec.launcher_env)),
        ]
        values = {value for table in tables for name, value in table.items() if _is_private(name, value)}
        values |= {*marks.typed.values(), *marks.recalled.values()}
        # Quoting for a script or for JSON changes quotes and backslashes, so the parts between them count too.
        parts = {
            part
            for value in values
            for part in re.split(r"""['"\\]""", value)
            if len(part) >= _SHORTEST_NAMED
        }
        self.values = sorted(values | parts, key=len, reverse=True)
        self.own = [name for name, value in site.env.items() if not _NEEDED.match(name)]

    def __call__(self, text: str) -> str:
        for name in self.own:  # Even a short value of the site file's goes, where it follows its name.
            text = re.sub(rf'(?m)^(export {name}=| *"{name}": ).*', rf"\1{_REMOVED}", text)
        for value in self.values:
            text = text.replace(value, _REMOVED)
        return without_secrets(_PERSONAL.sub(rf"\1{_REMOVED}", text), _REMOVED)

"""Write the folder that holds all of a cluster's per-user network. Nothing outside that folder is changed."""

import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import zipapp
from collections.abc import Sequence
from ipaddress import IPv4Network, collapse_addresses
from pathlib import Path
from shlex import quote

from jinja2 import StrictUndefined, Template

from hpcc_study.config.private_network import PrivateNetwork
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError, StudyError, last_lines
from hpcc_study.network import daemon
from hpcc_study.network.daemon.settings import CERTIFICATE_FILE, KEY_FILE, SETTINGS_FILE, STATE
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import NATIVE, SLURM_SCRIPTS, default_cache

_TEMPLATES = SLURM_SCRIPTS / "network"
_AS_GIVEN = {
    "domain",
    "gateway",
    "login_nodes",
    "pods",
    "user_prefix",
    "mtu",
    "vxlan_port",
    "etcd_port",
    "lease",
    "search",
}
_FIXED = ("pods", "user_prefix", "domain", "gateway")  # etcd's data and its certificate depend on these.
_IS_USABLE = "import ctypes, ssl, sys; sys.exit(sys.version_info < (3, 11))"


def _run(command: Sequence[str | Path], fix: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise StudyError(f"{last_lines(done.stderr)}\n{fix}")


def _uid(source: Source, key: list[str | int], name: str) -> int:
    try:
        return pwd.getpwnam(name).pw_uid
    except KeyError:
        raise source.error(key, f"there is no account {name!r} here. Correct the name.") from None


def daemon_settings(source: Source, spec: PrivateNetwork) -> dict[str, object]:
    """Return the keys of daemon.settings.Settings."""
    rules = [
        rule.model_dump(exclude={"user"})
        | {"uid": None if rule.user is None else _uid(source, ["allow", number, "user"], rule.user)}
        for number, rule in enumerate(spec.allow)
    ]
    return spec.model_dump(include=_AS_GIVEN) | {
        "hosts": [str(each) for each in collapse_addresses(map(IPv4Network, spec.hosts))],
        "resolvers": ["/etc/resolv.conf"] if spec.resolvers is None else spec.resolvers,
        "trusted_uids": sorted({0, _uid(source, ["slurm_user"], spec.slurm_user)}),
        "slurm_path": str(Path(shutil.which("squeue") or "/usr/bin/squeue").parent),
        "allow": rules,
    }


def _check_paths(source: Source, spec: PrivateNetwork) -> None:
    for key, path in (("etcd_data", spec.etcd_data), ("python", spec.python)):
        if not Path(path).is_absolute():
            raise source.error([key], "give an absolute path.")
    if (
        not shutil.which(spec.python)
        or subprocess.run([spec.python, "-c", _IS_USABLE], capture_output=True).returncode
    ):
        raise source.error(
            ["python"], f"{spec.python} is no Python 3.11 or newer with ssl. Name one that is."
        )


def _check_folder(source: Source, folder: Path, settings: dict[str, object]) -> None:
    if not re.fullmatch(r"[\w./-]+", str(folder), re.ASCII):
        raise InputError(
            f"--out: Slurm and sshd cannot be given {folder}. Choose a path without spaces or signs."
        )
    if (folder / SETTINGS_FILE).exists():
        earlier = json.loads((folder / SETTINGS_FILE).read_bytes())
        if key := next((key for key in _FIXED if earlier[key] != settings[key]), None):
            raise source.error(
                [key],
                f"{folder} was set up with {earlier[key]}. Keep that, or stop the network, and remove "
                "the folder and etcd's data.",
            )
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"--out: {folder} holds other files. Choose a new folder.")
    if os.geteuid():
        raise InputError("Only root can set the network up, as its folder must belong to root. Use sudo.")


def _make_key(draft: Path, gateway: str) -> None:
    """One certificate serves etcd and all of its clients."""
    command: list[str | Path] = [
        "openssl",
        "req",
        "-x509",
        "-nodes",
        "-days",
        "3650",
        "-subj",
        "/CN=hpcc-network",
    ]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName=IP:{gateway},IP:127.0.0.1"]
    command += [
        "-addext",
        "keyUsage=digitalSignature,keyCertSign",
        "-addext",
        "extendedKeyUsage=serverAuth,clientAuth",
    ]
    _run(
        [*command, "-keyout", draft / KEY_FILE, "-out", draft / CERTIFICATE_FILE],
        "It needs OpenSSL 1.1.1 or newer.",
    )


def _write_daemon(file: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, *daemon.__name__.split("."))
        shutil.copytree(Path(daemon.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        for parent in package.parents[:2]:
            (parent / "__init__.py").touch()
        zipapp.create_archive(scratch, file, main=f"{daemon.__name__}.main:main")


def _fill(draft: Path, folder: Path, spec: PrivateNetwork) -> None:
    _run(
        ["bash", NATIVE / "network/build.sh", draft],
        "Building needs a C compiler and the headers of your Slurm.",
    )
    for name in ("etcd", "coredns"):
        tool = find_tool(name, default_cache())
        assert tool
        shutil.copyfile(tool.path, draft / name)
    if not (folder / KEY_FILE).exists():
        _make_key(draft, spec.gateway)
    _write_daemon(draft / "daemon.pyz")
    for file in _TEMPLATES.glob("*.j2"):
        template = Template(file.read_text(), undefined=StrictUndefined, keep_trailing_newline=True)
        (draft / file.stem).write_text(template.render(spec=spec, folder=folder, state=STATE, quote=quote))


def set_up(file: Path, folder: Path) -> str:
    """Return what is left to do. A second run keeps the key, and replaces each other file in one step."""
    source = Source.read(file)
    spec = source.parse(PrivateNetwork)
    settings = daemon_settings(source, spec)
    _check_paths(source, spec)
    _check_folder(source, folder, settings)
    ensure_packages(["compiler", "openssl", "private-network"])
    modes = {KEY_FILE: 0o600, "enter": 0o4755} | dict.fromkeys(("etcd", "coredns", "run"), 0o755)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch)
        _fill(draft, folder, spec)
        (draft / SETTINGS_FILE).write_text(json.dumps(settings, indent=2))
        for new in list(draft.iterdir()):
            new.chmod(modes.get(new.name, 0o644))
            new.replace(folder / new.name)
    return (folder / "README").read_text()

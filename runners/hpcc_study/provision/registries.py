"""The user's registry logins, and which image a reference stands for now."""

import base64
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.cache import NotBuiltError
from hpcc_study.provision.toolchain import output_of
from hpcc_study.provision.tools import find_tool

IN_DAEMON = "docker-daemon:"
_ANSWER_SECONDS = 30


def _name(reference: str) -> str:
    return reference.rpartition("://")[2]


def _host(name: str) -> str:
    """The registry of an image's name, or of an entry in a file of logins."""
    host = _name(name).partition("/")[0]
    return "docker.io" if host.endswith(".docker.io") else host


def registry_of(reference: str) -> str:
    host = _host(reference)
    is_host = "/" in _name(reference) and ("." in host or ":" in host or host == "localhost")
    return host if is_host else "docker.io"


def login_file(reference: str, env: Mapping[str, str]) -> Path | None:
    """The first file, of Apptainer, SingularityCE, Podman or Docker, with a login for the reference's registry."""
    home = Path(env.get("HOME") or Path.home())
    places = [
        env.get("APPTAINER_AUTH_FILE"),
        env.get("SINGULARITY_AUTH_FILE"),
        env.get("REGISTRY_AUTH_FILE"),
        Path(env.get("APPTAINER_CONFIGDIR") or home / ".apptainer", "docker-config.json"),
        Path(env.get("SINGULARITY_CONFIGDIR") or home / ".singularity", "docker-config.json"),
        Path(env.get("DOCKER_CONFIG") or home / ".docker", "config.json"),
        Path(env.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "containers/auth.json"),
        Path(f"/run/containers/{os.getuid()}/auth.json"),
        Path(env.get("XDG_CONFIG_HOME") or home / ".config", "containers/auth.json"),
    ]
    for file in map(Path, filter(None, places)):
        with suppress(OSError, ValueError, AttributeError, TypeError):
            logins = json.loads(file.read_bytes())
            if registry_of(reference) in map(
                _host, [*logins.get("auths", ()), *logins.get("credHelpers", ())]
            ):
                return file.absolute()
    return None


@contextmanager
def logged_in(reference: str, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Give an environment in which Apptainer, SingularityCE and crane all find the user's login."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as folder:
        file = Path(folder, "config.json")
        prefixes = ("APPTAINER_DOCKER", "SINGULARITY_DOCKER", "DOCKER")
        if prefix := next((each for each in prefixes if f"{each}_PASSWORD" in env), ""):
            login = os.fsencode(f"{env.get(f'{prefix}_USERNAME', '')}:{env[f'{prefix}_PASSWORD']}")
            host = registry_of(reference)
            key = "https://index.docker.io/v1/" if host == "docker.io" else host
            file.write_text(json.dumps({"auths": {key: {"auth": base64.b64encode(login).decode()}}}))
        elif found := login_file(reference, env):
            file.symlink_to(found)
        names = ("APPTAINER_AUTH_FILE", "SINGULARITY_AUTH_FILE")
        own = dict.fromkeys(names, str(file)) | {"DOCKER_CONFIG": folder}
        yield {**env, **(own if file.exists() else {})}


def _ask(question: str, reference: str, cache: Path, env: Mapping[str, str]) -> str:
    """Run one command of crane. The answer is empty if crane cannot be fetched, or the registry gives none."""
    try:
        crane = find_tool("crane", cache, env["PATH"])
    except NotBuiltError:
        raise
    except StudyError:
        return ""
    assert crane
    plain_http = any(
        env.get(f"{tool}_{name}") for tool in ("APPTAINER", "SINGULARITY") for name in ("NOHTTPS", "NO_HTTPS")
    )
    command = [str(crane.path), question, *(["--insecure"] if plain_http else []), _name(reference)]
    with logged_in(reference, env) as with_login, suppress(subprocess.SubprocessError):
        return subprocess.run(
            command, env=with_login, capture_output=True, text=True, timeout=_ANSWER_SECONDS, check=True
        ).stdout.strip()
    return ""


def _inspect(reference: str, field: str, env: Mapping[str, str]) -> str:
    name = reference.removeprefix(IN_DAEMON)
    return output_of(
        ["docker", "image", "inspect", f"--format={{{{json .{field}}}}}", "--", name], env
    ).strip()


def current_version(reference: str, cache: Path, env: Mapping[str, str]) -> str:
    """The digest that a tag points to now. It is empty if that cannot be asked."""
    if reference.startswith(IN_DAEMON):
        return _inspect(reference, "Id", env)
    if "@sha256:" in reference or not reference.startswith(("docker://", "oras://")):
        return ""
    return _ask("digest", reference, cache, env)


def find_entrypoint(name: str, cache: Path, env: Mapping[str, str]) -> tuple[str, list[str]] | None:
    """Look for an image as Docker does: in the daemon, then in its registry. Return its reference and entrypoint."""
    if config := _inspect(name, "Config", env):
        return IN_DAEMON + name, json.loads(config).get("Entrypoint") or []
    if config := _ask("config", name, cache, env):
        return f"docker://{name}", json.loads(config).get("config", {}).get("Entrypoint") or []
    return None

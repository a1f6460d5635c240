"""Read and replace the base of a definition file or a Dockerfile."""

import re

from hpcc_study.provision.base_release import Release, known_release

_IN_DEF = re.compile(r"(?im)^[ \t]*Bootstrap:[ \t]*docker[ \t\r]*\n(?:\s*#.*\n)*\s*From:[ \t]*(?P<base>\S+)")
_IN_DOCKERFILE = re.compile(r"(?im)^[ \t]*FROM[ \t]+(?P<base>\S+)")
# A build with only one user id cannot change to APT's own user, and no build has anyone to answer questions.
_FOR_APT = (
    "    export DEBIAN_FRONTEND=noninteractive\n"
    "    [ ! -d /etc/apt/apt.conf.d ] || echo 'APT::Sandbox::User \"root\";' >/etc/apt/apt.conf.d/90hpcc-study\n"
)


def base_of(text: str) -> str:
    """The registry reference that its first stage starts from."""
    return found["base"] if (found := _IN_DEF.search(text) or _IN_DOCKERFILE.search(text)) else ""


def release_of(text: str) -> Release | None:
    """The release that it starts from, if the suite can make that with no registry."""
    distribution, _, tag = re.sub(r"^(docker\.io/)?(library/)?", "", base_of(text)).partition(":")
    return known_release(distribution, tag.removesuffix("-slim"))


def installs_packages(text: str) -> bool:
    return bool(re.search(r"(?m)^[^#\n]*\bapt(-get)?\s", text))


def def_with_header(text: str, header: str) -> str:
    base = base_of(text)
    text = _IN_DEF.sub(lambda found: header if found["base"] == base else found[0], text) if header else text
    return re.sub(r"(?m)^%post[ \t\r]*\n", lambda found: found[0] + _FOR_APT * installs_packages(text), text)


def dockerfile_with_base(text: str, new: str) -> str:
    base = base_of(text)
    return _IN_DOCKERFILE.sub(lambda found: f"FROM {new}" if found["base"] == base else found[0], text)

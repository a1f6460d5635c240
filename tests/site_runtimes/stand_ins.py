"""Stand-ins for the tools that no distribution packages. Usage: stand_ins.py FOLDER TOOL ARGUMENT...

Each takes only options that its tool's manual has, treats variables as that says, and enters the image with
bubblewrap. FOLDER holds their stores, and `log`.
"""

import argparse
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

FOLDER = Path(sys.argv[1])
NODE = os.uname().nodename


def log(*words):
    with (FOLDER / "log").open("a") as file:
        print(NODE, *words, file=file)


def options(words, *valued, switches=(), repeated=()):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in valued:
        parser.add_argument(name)
    for name in switches:
        parser.add_argument(name, action="store_true")
    for name in repeated:
        parser.add_argument(name, action="append", default=[])
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    found = parser.parse_args(words)
    found.rest = found.rest[1:] if found.rest[:1] == ["--"] else found.rest
    return found


def enter(root, mounts, workdir, variables, command):
    """Each mount is SOURCE:TARGET, with any flags after a further colon."""
    words = [shutil.which("bwrap"), "--bind", root, "/", "--dev-bind", "/dev", "/dev", "--proc", "/proc"]
    words += ["--ro-bind", "/sys", "/sys", "--ro-bind", "/etc/hosts", "/etc/hosts"]
    for source, target, *flags in (mount.split(":") for mount in mounts):
        words += ["--ro-bind" if "ro" in ",".join(flags).split(",") else "--bind", source, target]
    os.execve(words[0], [*words, "--chdir", workdir, "--", *command], variables)


def data_path():
    (path := Path(os.environ.get("ENROOT_DATA_PATH") or FOLDER / "data" / NODE)).mkdir(
        parents=True, exist_ok=True
    )
    return path


def create(name, image):
    log("unpack", name)
    subprocess.run(
        [FOLDER / "unsquashfs", "-q", "-n", "-no-xattrs", "-d", data_path() / name, image], check=True
    )


def import_image(output, uri):
    registry, name, tag = re.fullmatch(r"docker://([^#]+)#([a-z0-9/._-]+):([\w.-]+)", uri).groups()
    assert os.environ["ENROOT_ALLOW_HTTP"] and not Path(output).exists()
    get, url = build_opener(ProxyHandler({})).open, f"http://{registry}/v2/{name}"
    with tempfile.TemporaryDirectory() as root:
        for layer in json.load(get(f"{url}/manifests/{tag}"))["layers"]:
            data = get(f"{url}/blobs/{layer['digest']}").read()
            subprocess.run(["tar", "-xzC", root], input=data, check=True)
        subprocess.run([(FOLDER / "unsquashfs").readlink().with_name("mksquashfs"), root, output], check=True)


def pmix_folder():
    """Sites have Enroot's hook, or Shifter's configuration, mount it."""
    folder = os.environ.get("PMIX_SERVER_TMPDIR")
    return [f"{folder}:{folder}"] if folder else []


def enroot(verb, *words):
    if verb == "version":
        print("4.1.0")
    elif verb == "create":
        given = options(words, "--name")
        assert not (data_path() / given.name).exists()
        create(given.name, *given.rest)
    elif verb == "import":
        given = options(words, "--output")
        import_image(given.output, *given.rest)
    elif verb == "remove":
        given = options(words, switches=["--force"])
        assert given.force
        shutil.rmtree(data_path() / given.rest[0])
    else:
        assert verb == "start"
        given = options(words, "--conf", switches=["--rw"], repeated=["--mount", "--env"])
        name, *command = given.rest
        assert "/" not in name and all(mount.split(":")[2] == "none" for mount in given.mount)

        def configured(script):
            return subprocess.check_output(["bash", "-euc", f'source "$0"; {script}', given.conf], text=True)

        # It passes on no variable unless it is told to.
        variables = dict(line.split("=", 1) for line in configured("environ").splitlines() + given.env)
        script = "\n".join(configured("declare -f rc").splitlines()[2:-1])
        enter(data_path() / name, given.mount, "/", variables, ["/bin/sh", "-c", script, "rc", *command])


def srun(*words):
    """With Pyxis, and with CSCS's --environment. The suite gives each option as one word."""
    if words == ("--help",):
        print("      --container-image=IMAGE")
        return
    count = next((index for index, word in enumerate(words) if not word.startswith("-")), len(words))
    ours = [
        word
        for word in words[:count]
        if word.startswith(("--container-", "--no-container-", "--environment="))
    ]
    task = [sys.executable, "-I", "-S", __file__, str(FOLDER), "task", *ours, "--"] if ours else []
    os.execv(
        FOLDER / "srun",
        ["srun", *(word for word in words[:count] if word not in ours), *task, *words[count:]],
    )


def task(*words):
    valued = [f"--container-{name}" for name in ("image", "mounts", "workdir", "name")]
    switches = ["--no-container-entrypoint", "--no-container-remap-root"]
    given = options(words, *valued, "--environment", switches=switches)
    if given.environment:
        keys = tomllib.loads(Path(given.environment).read_text())
        assert keys.keys() <= {"image", "mounts", "workdir", "entrypoint", "writable", "env"}
        name, image, mounts, workdir = "environment", keys["image"], keys["mounts"], keys["workdir"]
    else:
        name, _, flag = given.container_name.partition(":")
        assert flag in ("", "auto", "create", "exec", "no_exec")
        name, image = f"pyxis_{name}", given.container_image
        mounts, workdir = given.container_mounts.split(","), given.container_workdir
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (data_path() / name).exists():
            create(name, image)
    # The image's variables replace the job's.
    of_image = json.loads((FOLDER / "variables.json").read_text())
    enter(data_path() / name, mounts + pmix_folder(), workdir, os.environ | of_image, given.rest)


def stored(reference):
    kind, _, name = reference.partition(":")
    assert kind == "docker"
    return FOLDER / "gateway" / name.replace("/", "+")


def shifterimg(verb, reference):
    if verb == "lookup":
        sys.exit(not stored(reference).exists())
    assert verb == "pull"
    log("pull", reference)
    (FOLDER / "gateway").mkdir(exist_ok=True)
    subprocess.run(["ln", "-sfn", FOLDER / "registry", stored(reference)], check=True)


def shifter(*words):
    if words == ("--version",):
        sys.exit("unrecognized option")
    given = options(words, "--image", "--workdir", "--module", repeated=["--volume", "--env"])
    # The loader takes the first two from a setuid program.
    variables = {
        name: value for name, value in os.environ.items() if name not in ("TMPDIR", "LD_LIBRARY_PATH")
    }
    variables |= json.loads((FOLDER / "variables.json").read_text())
    variables |= dict(entry.split("=", 1) for entry in given.env)
    folders = [*(FOLDER / "site-folders").read_text().splitlines(), os.environ["HPCC_STUDY_STORE"]]
    site = [f"{folder}:{folder}" for folder in folders]
    enter(stored(given.image), site + pmix_folder() + given.volume, given.workdir, variables, given.rest)


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (enroot, srun, task, shifterimg, shifter)}
    tools[sys.argv[2]](*sys.argv[3:])

"""A key does what it says, or planning warns that it has no effect."""

import pytest

from plan.desk import study, sweep, toml

TOOL = {"command": ["tool", "{program}"]}
MOUNTING = {"command": ["tool", "{mounts}", "{program}"], "mount_flag": ["-v", "{source}:{target}"]}


def warning(desk, study_text=None, site_text=None):
    (found,) = [text for text in desk.summary(study_text, site_text)["warnings"] if "key '" in text]
    return found


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        (TOOL | {"device_flag": ["--device={path}"]}, "device_flag"),
        (TOOL | {"unpack": True}, "unpack"),
        (TOOL | {"unpack_when": "sandbox"}, "unpack_when"),
        (TOOL | {"load": ["{tool}", "load"]}, "load"),
        (MOUNTING | {"mounts": ["/data:/data:ro"]}, "mounts"),
        (MOUNTING | {"mount_flag": ["-v"]}, "mount_flag"),
        ({"launcher_flags": ["--x"], "mounts": ["/data"]}, "mounts"),
    ],
)
def test_a_runtimes_key(desk, keys, key):
    desk.write("mine.toml", toml(keys))
    said = warning(desk, study(runtimes=["native", "mine.toml"]))
    assert "mine.toml, line" in said and f"key '{key}'" in said and "has no effect" in said


@pytest.mark.parametrize(("key", "value"), [("nb", 64), ("deck", "HPL.dat")])
def test_hpccs_keys_on_a_message_benchmark(desk, key, value):
    desk.summary()
    desk.write("HPL.dat", next(desk.out.glob("hpcc_configs/hpl*")).read_text())
    said = warning(desk, study(sweep(benchmarks=["pingpong"], **{key: value})))
    assert f"key 'sweep.{key}': this has no effect on pingpong" in said


def test_a_link_rate_on_a_real_cluster(desk):
    assert "key 'link_rate'" in warning(desk, study(link_rate="10Gbit"))


def test_a_clean_study_has_no_such_warning(desk):
    desk.write("mine.toml", toml({"extend": "apptainer-bind", "mounts": ["/data:/data:ro"]}))
    text = study(sweep(nb=64), runtimes=["native", "mine.toml", "docker-bind", "podman", "charliecloud"])
    assert not [text for text in desk.summary(text)["warnings"] if "key '" in text]


def test_an_unknown_mount_option_is_refused(desk):
    desk.write("mine.toml", toml(MOUNTING | {"mounts": ["/a:/b:z"]}))
    assert "unknown option" in desk.refusal(study(runtimes=["native", "mine.toml"]))

"""The network's names and settings, in process."""

import ast
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from as_user import hpcc_study
from hpcc_study.config.private_network import PrivateNetwork
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.network.daemon.names import free_label
from hpcc_study.network.daemon.settings import Settings
from hpcc_study.network.set_up import daemon_settings, set_up
from hpcc_study.resources import ROOT

KEYS = {
    "domain": '"HPC.Internal."',
    "gateway": '"10.1.0.254"',
    "hosts": '["10.1.0.0/24", "10.1.1.0/24"]',
    "slurm_user": '"root"',
    "python": f'"{sys.executable}"',
}


def written(folder, tables="", **changes):
    file = folder / "network.toml"
    file.write_text(
        "".join(f"{key} = {value}\n" for key, value in (KEYS | changes).items() if value) + tables
    )
    return file


@given(st.lists(st.text(max_size=300) | st.sampled_from(["db", "db-7", "DB", "any", "any-7", "", "job-7"])))
def test_any_texts_give_distinct_labels_that_dns_allows(texts):
    labels = []
    for text in texts:
        labels.append(free_label(text, "job", 7, labels))
    assert len(set(labels)) == len(labels) and "any" not in labels
    assert all(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", label) for label in labels)


def test_the_settings_give_each_user_a_subnet_after_the_routers(tmp_path):
    source = Source.read(written(tmp_path, '[[allow]]\nto = "192.0.2.7"\nports = "80-82"\nuser = "root"\n'))
    settings = Settings(tmp_path, **daemon_settings(source, source.parse(PrivateNetwork)))
    assert (settings.domain, settings.hosts, settings.lease) == ("hpc.internal", ["10.1.0.0/23"], 60)
    assert settings.allow == [{"to": "192.0.2.7/32", "protocol": "tcp", "ports": [80, 81, 82], "uid": 0}]
    assert (settings.router, settings.subnet_count) == ("10.128.0.1", 2048)
    assert [str(settings.subnet(number)) for number in (1, 2047)] == ["10.128.16.0/20", "10.255.240.0/20"]


@pytest.mark.parametrize(
    ("changes", "tables", "said"),
    [
        ({"domain": ""}, "", "'domain'"),
        ({"domain": '"a b { forward"'}, "", "is no domain"),
        ({"gateway": '"gateway"'}, "", "line 2: key 'gateway': 'gateway' is no IPv4 address"),
        ({"gateway": '"10.2.0.1"'}, "", "in none of 'hosts'"),
        ({"hosts": '"10.1.0.5/24"'}, "", "Write its first address"),
        ({"hosts": '"10.0.0.0/8"'}, "", "overlaps the hosts' 10.0.0.0/8"),
        ({"pods": '"172.20.0.0/24"'}, "", "subnets of /20"),
        ({"lease": '"1s"'}, "", "too short"),
        ({"slurm_user": '"no-such-account"'}, "", "there is no account"),
        ({"python": '"/bin/false"'}, "", "no Python 3.11"),
        ({"etcd_data": '"data"'}, "", "absolute path"),
        ({}, '[[allow]]\nto = "0.0.0.0/0"\nports = 70000\n', "is no port"),
        ({}, '[[allow]]\nto = "0.0.0.0/0"\nuser = "no-such-account"\n', "line 8: key 'allow.user'"),
        ({}, '[[allow]]\nto = "0.0.0.0/0"\nuser = ""\n', "not empty"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, changes, tables, said):
    with pytest.raises(InputError, match=re.escape(said)) as refusal:
        set_up(written(tmp_path, tables, **changes), tmp_path / "out")
    assert "network.toml" in str(refusal.value) and not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    assert "holds other files" in hpcc_study(
        "network", "set-up", written(tmp_path), "--out", tmp_path, expect=2
    )


def test_the_daemon_imports_only_the_standard_library_and_itself():
    names = set()
    for file in (ROOT / "runners/hpcc_study/network/daemon").glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    others = {name for name in names if name.split(".")[0] not in sys.stdlib_module_names}
    assert others and all(name.startswith("hpcc_study.network.daemon") for name in others)

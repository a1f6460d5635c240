"""The key `network` of a runtime file, and what `doctor` and the manual say of it."""

import pytest

from hpcc_study.config.runtime import load_runtime
from hpcc_study.doctor.networks import network_findings
from hpcc_study.errors import InputError
from hpcc_study.resources import DEFINITIONS


def runtime_with(folder, network):
    (file := folder / "mine.toml").write_text(f'extend = "native"\nnetwork = "{network}"\n')
    return load_runtime(str(file))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("vxlam", "there is no network 'vxlam'.*vxlan"),
        ("gone.sh", "there is no file gone.sh"),
        ("./", "Cannot read|name"),
    ],
)
def test_a_wrong_network_is_refused_with_its_line(tmp_path, network, message):
    with pytest.raises(InputError, match=f"mine.toml, line 2: key 'network': .*({message})"):
        runtime_with(tmp_path, network)


def test_a_script_counts_by_its_text_and_not_by_its_place(tmp_path):
    text = (DEFINITIONS / "networks/vxlan.sh").read_text()
    (tmp_path / "vxlan.sh").write_text(text.replace("\n", "\r\n"))
    shipped = runtime_with(tmp_path, "vxlan").measured_keys()
    assert runtime_with(tmp_path, "vxlan.sh").measured_keys() == shipped
    (tmp_path / "vxlan.sh").write_text(text.replace("4789", "8472"))
    assert runtime_with(tmp_path, "vxlan.sh").measured_keys() != shipped


def test_doctor_names_the_privilege_that_a_real_cluster_must_give():
    runtimes = [load_runtime(name) for name in ("native", "apptainer-vxlan", "apptainer-wireguard")]
    findings = list(network_findings(runtimes, embedded=False))
    assert [(f.level, f.item) for f in findings] == [
        ("warning", "network vxlan"),
        ("warning", "network wireguard"),
    ]
    assert all(
        "CAP_NET_ADMIN" in f.detail and "CAP_SYS_ADMIN" in f.detail and "prolog" in f.fix for f in findings
    )

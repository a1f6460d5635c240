"""How a job waits for its pods and keeps them, with a fake clock and a scripted API server."""

import subprocess
import sys

import pytest

from hpcc_study.job.errors import JobError
from hpcc_study.job.nodes.pod_api import ApiError
from hpcc_study.job.nodes.pod_jobs import PodJobs
from hpcc_study.job.nodes.pod_networks import interface_to, plug_ins


class Cluster:
    """It is the clock too. Its one pod waits for `reason` until the second `runs_from`."""

    def __init__(self, reason, runs_from, silent_until=0):
        self.reason, self.runs_from, self.silent_until = reason, runs_from, silent_until
        self.time, self.deadline = 0.0, 400

    def now(self):
        return self.time

    def wait(self, condition, seconds):
        self.time += seconds

    def remove_jobs(self, selector):
        return 0

    def create_jobs(self, manifest):
        return [{"metadata": {"name": "job", "uid": "1"}, "spec": {"activeDeadlineSeconds": self.deadline}}]

    def set_deadline(self, job, seconds):
        self.deadline = seconds

    def pods(self, selector):
        if self.time < self.silent_until:
            raise ApiError("connection refused")
        waiting = {"state": {"waiting": {"reason": self.reason, "message": "the registry\nis busy"}}}
        status = {"phase": "Pending", "containerStatuses": [waiting]}
        if self.time >= self.runs_from:
            status = {"phase": "Running", "podIP": "10.0.0.2"}
        metadata = {"name": "job-a", "labels": {"hpcc-study/pods": "job"}}
        return [{"metadata": metadata, "spec": {"nodeName": "node1"}, "status": status}]


def start(cluster, limit=300):
    jobs = PodJobs(cluster, "a=b", cluster)
    try:
        return jobs.start("", 1, limit)
    finally:
        jobs.remove()


@pytest.mark.parametrize(
    "cluster",
    [Cluster("ErrImagePull", 35), Cluster("ContainerCreating", 200), Cluster("", 0, silent_until=20)],
)
def test_a_passing_failure_is_waited_for(cluster):
    assert [pod.host for pod in start(cluster)["job"]] == ["node1"]


@pytest.mark.parametrize(
    ("cluster", "limit", "said", "seconds"),
    [
        (Cluster("ErrImagePull", 999), 300, "node1 cannot pull the image of .*: the registry is busy", 60),
        (Cluster("ImagePullBackOff", 999), 5, "after 5 s, node1 cannot pull the image", 5),
        (Cluster("InvalidImageName", 999), 300, "cannot pull the image", 0),
        (Cluster("CreateContainerError", 999), 300, "cannot start on node1", 0),
        (Cluster("", 0, silent_until=999), 300, "the API server does not answer: connection refused", 31),
    ],
)
def test_a_lasting_failure_is_named(cluster, limit, said, seconds):
    with pytest.raises(JobError, match=said):
        start(cluster, limit)
    assert cluster.time == pytest.approx(seconds, abs=0.5)


def test_the_deadline_stays_ahead_of_copies_however_long_they_take():
    cluster = Cluster("", 0)
    jobs, deadlines = PodJobs(cluster, "a=b", cluster), {"job": cluster.deadline}
    for age in range(0, 5000, 15):
        deadlines = jobs.extend(deadlines, age)
        assert age + 300 <= cluster.deadline <= age + 600


def test_the_longest_route_names_the_interface():
    shown = """/sys/class/net/eth0/mtu:1500
/sys/class/net/flannel.1/mtu:1450
Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT
eth0 00000000 0100000A 0003 0 0 0 00000000 0 0 0
flannel.1 0002F40A 00000000 0001 0 0 0 00FFFFFF 0 0 0
"""
    assert interface_to("10.244.2.7", shown) == ("flannel.1", "1450")
    assert interface_to("10.244.3.7", shown) == ("eth0", "1500")
    assert plug_ins([shown, "cni.projectcalico.org/podIP"]) == "Calico and flannel"


def test_the_command_imports_no_client():
    code = "import sys, hpcc_study.__main__, hpcc_study.executors.choose, hpcc_study.doctor.examine; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "hpcc_study.job.nodes.pod_api" in loaded and "kubernetes" not in loaded

"""Benchmark files with several roles, and runtime and site files for pods."""

import pytest

from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.errors import InputError
from hpcc_study.model.cell import Cell
from hpcc_study.workloads.catalog import definition_of, load_benchmark, stored_benchmark

SERVER = '[[roles]]\nname = "server"\nprogram = "serve"\n'
CLIENT = '[[roles]]\nname = "client"\nprogram = "ask"\n'


def saved(folder, text):
    (file := folder / "mine.toml").write_text(text)
    return str(file)


def test_each_role_gets_its_place_and_the_addresses():
    kafka, cell = load_benchmark("kafka"), Cell("kafka", 2, 1, 1, "explicit", 600)
    parts = kafka.parts(cell)
    assert [(part.role, part.node, part.is_timed) for part in parts] == [
        ("broker", 1, False),
        ("consumer", 0, True),
        ("producer", 0, False),
    ]
    assert parts[2].arguments == ("produce", "%address:broker%:19092", "600", "100", "20", "2000")
    assert stored_benchmark("kafka", definition_of(kafka)).parts(cell) == parts
    assert "only 2 node(s)" in kafka.unsupported(cell._replace(nodes=3))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SERVER.replace("roles", "role"), "line 1: key 'role': .*Did you mean 'roles'"),
        (SERVER * 2, "line 5: key 'roles.name': 'server' is another role"),
        (f'{SERVER}arguments = ["{{client}}"]\n{CLIENT}', "line 4: .* the client starts later"),
        (f'{SERVER}arguments = ["{{servr}}"]\n', "line 4: .*Did you mean 'server'"),
        (f"{SERVER}ends = true\n{CLIENT}ends = true\n", "line 8: .* only one role"),
        (f"{SERVER}ready = 'port \\d+'\n", r"line 4: .* write \[0-9\]"),
        (f'program = "x"\n{SERVER}', "line 1: key 'program': this does not go with"),
        (SERVER.replace('"serve"', '"./serve"'), "line 3: .* no readable file"),
        (f'build = "nowhere"\n{SERVER}', "line 1: key 'build'"),
    ],
)
def test_a_mistake_in_the_roles_names_its_line(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        load_benchmark(saved(tmp_path, text))


def test_one_namespace_is_turned_on_at_a_time():
    shared = set(load_runtime("docker-kafka").spec.flags)
    for name, flag in (("uts", "--uts=host"), ("ipc", "--ipc=host"), ("net", "--network=host")):
        assert shared ^ set(load_runtime(f"docker-kafka-{name}").spec.flags) == {flag}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('extend = "docker-bind"\nwithout_flags = ["--uts=hots"]', "line 2: .*Did you mean '--uts=host'"),
        ('extend = "apptainer-hybrid"\npod = {}', "line 2: .* needs nests_image"),
        ('network = "vxlan"\n[pod]', "line 2: .* do not work in a pod"),
    ],
)
def test_a_mistake_in_a_runtime_names_its_line(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        load_runtime(saved(tmp_path, text))


def test_resources_may_be_typed_in_any_of_tomls_ways(tmp_path):
    start = '[kubernetes]\nregistry = "registry.example.org/me/"\n'
    ways = ['limits = { memory = "2Gi", cpu = 2 }', '[kubernetes.limits]\nmemory = "2Gi"\ncpu = "2"']
    one, other = (load_site(saved(tmp_path, start + way)).spec.kubernetes for way in ways)
    assert one == other and one.limits == {"memory": "2Gi", "cpu": "2"}
    with pytest.raises(InputError, match=r"line 2: .* no https://"):
        load_site(saved(tmp_path, start.replace('"reg', '"https://reg')))

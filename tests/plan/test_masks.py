from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.config.site import Cluster, Site
from hpcc_study.model.cell import Cell
from hpcc_study.plan.masks import place

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
shapes = st.tuples(st.integers(1, 4), st.integers(1, 12), st.sampled_from([1, 2, 4]))


def cluster(shape, host_cpus=0):
    kind = "embedded" if host_cpus else "elsewhere"
    return Cluster(Site(), *shape, None, None, None, shape[0] * shape[1] * shape[2], kind, host_cpus)


def masks(shape, ppn, threads):
    return place(Cell("hpl", 2, ppn, threads, "explicit", 1), cluster(shape)).masks


def test_the_published_nodes():
    assert masks((2, 8, 2), 4, 8) == (range(8), range(8, 16), range(16, 24), range(24, 32))
    assert masks((2, 8, 2), 6, 16) == (range(16),) * 3 + (range(16, 32),) * 3
    assert masks((2, 8, 2), 4, 1) == (range(2), range(8, 10), range(16, 18), range(24, 26))


@seeded
@given(shapes, st.data())
def test_every_rank_has_a_mask_inside_the_node(shape, data):
    total = cluster(shape).threads
    ppn, threads = data.draw(st.integers(1, total)), data.draw(st.integers(1, 2 * total))
    found = masks(shape, ppn, threads)
    assert len(found) == ppn
    assert all(0 <= mask[0] <= mask[-1] < total and len(mask) >= min(threads, total) for mask in found)


@seeded
@given(shapes, st.data())
def test_divided_ranks_share_the_node_out(shape, data):
    total = cluster(shape).threads
    ppn = data.draw(st.sampled_from([n for n in range(shape[0], total + 1) if total % n == 0]))
    found = masks(shape, ppn, total // ppn)
    assert [cpu for mask in found for cpu in mask] == list(range(total))
    assert {len(mask) for mask in found} == {total // ppn}


@seeded
@given(shapes, st.data())
def test_oversubscribed_ranks_take_a_socket_each_and_balance(shape, data):
    sockets, width = shape[0], shape[1] * shape[2]
    counts = Counter(masks(shape, data.draw(st.integers(sockets, sockets * width)), width))
    assert set(counts) == {range(n * width, (n + 1) * width) for n in range(sockets)}
    assert max(counts.values()) - min(counts.values()) <= 1


@seeded
@given(shapes, st.data())
def test_ranks_that_fit_are_apart_and_within_a_socket(shape, data):
    sockets, cores, per_core = shape
    width = cores * per_core
    ppn = data.draw(st.integers(1, sockets * width))
    threads = data.draw(st.integers(1, sockets * width // ppn))
    found, fullest = masks(shape, ppn, threads), -(-ppn // sockets)
    assert all(one[-1] < other[0] for one, other in pairwise(found))
    assert len({len(mask) for mask in found}) == 1
    if ppn >= sockets and fullest * threads <= width:
        assert all(mask[0] // width == mask[-1] // width for mask in found)
        counts = Counter(mask[0] // width for mask in found)
        assert len(counts) == sockets
        assert max(counts.values()) - min(counts.values()) <= 1
    if fullest * threads <= cores:
        assert all(mask[0] % per_core == 0 and len(mask) == threads * per_core for mask in found)


@seeded
@given(st.integers(1, 16), st.integers(1, 8), st.integers(1, 2), st.integers(1, 4), st.data())
def test_embedded_nodes_get_different_cores_where_there_are_enough(host_cpus, nodes, sockets, cores, data):
    total = sockets * cores
    ppn, threads = data.draw(st.integers(1, total)), data.draw(st.integers(1, total))
    placed = place(Cell("hpl", nodes, ppn, threads, "explicit", 1), cluster((sockets, cores, 1), host_cpus))
    assert len(placed.masks) == nodes * ppn
    assert all(0 <= mask[0] <= mask[-1] < host_cpus for mask in placed.masks)
    used = [set().union(*placed.masks[node * ppn : (node + 1) * ppn]) for node in range(nodes)]
    if nodes <= host_cpus:
        assert len(set().union(*used)) == sum(map(len, used))
    assert placed.overcommitted == (nodes * min(ppn * threads, total) > host_cpus)

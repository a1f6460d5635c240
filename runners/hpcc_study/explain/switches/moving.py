"""Make the runtime of an experiment, and check that its launch changed what it names and nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from hpcc_study.collect.process_facts import Facts
from hpcc_study.config.runtime_keys import Mount
from hpcc_study.explain.switches.sides import Sides, differences_between
from hpcc_study.model.outcome import Launch
from hpcc_study.model.switch import Direction, Fact, Switch, merged_patch
from hpcc_study.provision.runtimes import BuiltRuntime

# A node must try a runtime anew if one of these differs from its parent's.
_PREPARED = ("image", "unpack", "try_flags", "rootless_flags", "modules", "fixtures", "network")


class Movement(NamedTuple):
    unmoved: list[str]  # the keys of the named switches that did not move
    also: list[str]  # the other facts that did, each as its kind and name


def moved(sides: Sides, switches: Sequence[Switch], direction: Direction, name: str) -> BuiltRuntime:
    """Return the runtime with the switches undone, or the baseline with them applied. Nothing is built."""
    parent = sides.changed_by(direction).built
    runtime = parent.runtime.patched(name, merged_patch(switches, direction))
    old, new = parent.runtime.spec, runtime.spec

    libraries = {
        item: file
        for side in (sides.own, sides.base)
        for item, file in zip(side.spec.preload, side.built.preload, strict=True)
    }
    preload = [libraries.get(item, Path(item)) for item in new.preload]
    dropped = [Mount.parse(mount) for mount in old.mounts if mount not in new.mounts]
    mounts = [mount for mount in parent.mounts if mount not in dropped]
    mounts += [Mount(str(file.parent), str(file.parent)) for file in (sides.timer, *preload)]
    mounts += map(Mount.parse, new.mounts)
    builds = dict(zip(dict.fromkeys(old.fixtures), parent.fixtures.builds, strict=True))
    is_ready = all(getattr(old, key) == getattr(new, key) for key in _PREPARED)
    return replace(
        parent,
        runtime=runtime,
        tool=parent.tool if new.command[0] == old.command[0] else None,
        timer=sides.timer,
        preload=preload,
        mounts=list({mount[:2]: mount for mount in mounts}.values()),
        fixtures=parent.fixtures._replace(builds=tuple(map(builds.__getitem__, dict.fromkeys(new.fixtures)))),
        joiner=parent.joiner if new.network else None,
        ready_as=parent.runtime.name if is_ready else "",
        placed_as=parent.runtime.name,
    )


class Change(NamedTuple):
    """How an experiment's launch differs from its parent's."""

    changed: set[Fact]
    reached: set[Fact]  # those that are now as on the other side
    facts: Facts


def change_of(sides: Sides, direction: Direction, launch: Launch) -> Change:
    side = sides.changed_by(direction)
    other = sides.base if side is sides.own else sides.own
    facts = side.read(launch)
    changed = set.intersection(*(set(differences_between(facts, before)) for before in side.described))
    return Change(changed, changed - differences_between(facts, other.facts).keys(), facts)


def _is_stray(sides: Sides, fact: Fact, change: Change) -> bool:
    """Whether a change that no switch names could take the credit.

    Some facts have a new value in each launch. What a program loads, and which of several is the busiest, depends
    on how it runs.
    """
    described = [*sides.own.described, *sides.base.described]
    if fact[0] == "library" and not all(fact in facts for facts in (change.facts, *described)):
        return False
    was_constant = len({facts.get(fact) for facts in described}) == 1
    return fact in change.reached or (was_constant and fact[0] != "program")


def check_moved(sides: Sides, switches: Sequence[Switch], direction: Direction, launch: Launch) -> Movement:
    """Compare a described launch of an experiment with those of its parent."""
    change = change_of(sides, direction, launch)
    named = {fact for switch in switches for fact in switch.facts}
    effects = [effect for switch in switches for effect in switch.effects]
    also = [
        f"{kind} {name}"
        for kind, name in sorted(change.changed - named)
        if not any(kind == of_kind and fnmatchcase(name, pattern) for of_kind, pattern in effects)
        and _is_stray(sides, (kind, name), change)
    ]
    return Movement([switch.key for switch in switches if not change.changed.issuperset(switch.facts)], also)

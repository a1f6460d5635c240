"""Decide whether a launch's output is a valid run of the cell that was planned."""

import re
from collections.abc import Mapping

from hpcc_study.errors import InputError
from hpcc_study.model.cell import Cell
from hpcc_study.workloads.hpcc.deck import DECK_NAME, parse_deck
from hpcc_study.workloads.hpcc.output import BANNER, Output, wrong_world
from hpcc_study.workloads.hpcc.sizes import process_grid

_WORLD = re.compile(r"CommWorldProcs=([0-9]{1,9})\s")


def wrong_launch(output: Output, cell: Cell) -> str:
    """Faults that show even where several processes wrote over each other."""
    world = _WORLD.search(output.text)
    if world and int(world[1]) != cell.ranks:
        return wrong_world(cell.ranks, int(world[1]))
    runs = output.text.count(BANNER)
    if runs > 1 and not world and cell.ranks > 1:
        return wrong_world(cell.ranks, 1)
    if runs > 1:
        return f"the output holds {runs} runs, since HPCC appends to an old file: use a fresh folder"
    return ""


def wrong_deck(output: Output, cell: Cell, inputs: Mapping[str, str]) -> str:
    """Compare what HPCC echoed with the cell, and with the deck where it is still there."""
    p, q = process_grid(cell.ranks)
    wanted = [{"N": [cell.size], "P": [p], "Q": [q]}]
    if DECK_NAME in inputs:
        try:
            deck = parse_deck(inputs[DECK_NAME])
        except InputError as error:
            return f"the launch's deck is damaged: {error}"
        ps, qs = map(list, zip(*deck.grids, strict=True))
        wanted.insert(0, {"N": deck.sizes, "NB": deck.block_sizes, "P": ps, "Q": qs})
    seen = output.parameters
    differences = {
        name: f"{name}={_words(seen.get(name, []))} instead of {_words(values)}"
        for plan in wanted
        for name, values in plan.items()
        if seen.get(name) != values
    }
    if not differences and not output.used_defaults:
        return ""
    ran = ", ".join(differences.values()) or "its own defaults"
    cause = f"it could not use {DECK_NAME}: is the launch's folder visible to the program?"
    return f"HPCC ran with {ran}: {cause if output.used_defaults else 'its deck was not the planned one'}"


def _words(values: list[int]) -> str:
    return " ".join(map(str, values)) or "unknown"

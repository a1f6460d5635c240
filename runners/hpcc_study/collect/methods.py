"""Say how the suite's own way of measuring differs between two studies."""

from hpcc_study.model.manifest import Manifest

_FIRST_PROVED_FORMAT = 3


def is_swept(manifest: Manifest) -> bool:
    """Whether the suite measured the study itself. Imported runs follow no method of ours."""
    return manifest.analysis is not None


def method_changes(old: Manifest, new: Manifest) -> list[str]:
    """List the parts of the method that differ and that apply to these two studies."""
    both = old, new
    if len({manifest.format_version >= _FIRST_PROVED_FORMAT for manifest in both}) == 1:
        return []
    runtimes = [runtime for manifest in both for runtime in manifest.runtimes or []]
    baseline = (new.analysis and new.analysis.baseline) or "native"
    single_copy = {manifest.single_copy.get(baseline) for manifest in both}
    rounds = [count for manifest in both for count in (manifest.identity or {}).get("rounds of", {}).values()]
    applies = {
        "single-copy transfers on bare metal": single_copy >= {True, False},
        "the image's own ENV and library path": any(
            runtime.image_sha256 or "{image}" in (runtime.command or "") for runtime in runtimes
        ),
        "the hybrid image's fabric": any("hybrid" in f"{each.name} {each.extends}" for each in runtimes),
        "the variables that a program is given": old.settings != new.settings,
        "how rounds start and are checked": any(manifest.spending for manifest in both)
        or any(count != 1 for count in rounds),
        "the order of launches": True,
        "the suite's own programs and recorder": True,
    }
    return [part for part, is_so in applies.items() if is_so]

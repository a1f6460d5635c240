"""Read the manifest of an earlier format as one of the current format. Nothing on disk is changed.

A launch of format 1 has no stored spec either; `collect` works one out from the manifest.
"""

from hpcc_study.model.manifest import Manifest


def migrated(manifest: Manifest) -> Manifest:
    if manifest.format_version > 1 or not manifest.identity:
        return manifest
    # Format 1 knew a script, a library or a program by its absolute path, and format 2 by its contents.
    # The two fingerprints cannot be compared, so those entries are dropped.
    identity = manifest.identity
    by_path = {name for name, files in identity.get("a file of", {}).items() if files}
    by_path |= {runtime.name for runtime in manifest.runtimes or [] if "/" in (runtime.command or "")}
    programs = {name for name, keys in manifest.benchmarks.items() if "/" in str(keys.get("program"))}
    # Shipped runtimes have changed since. Such a folder takes no new launches, so that cannot mix two set-ups.
    dropped = {"runtime": set(identity.get("runtime", ())), "a file of": by_path, "benchmark": programs}
    kept = {
        kind: {name: value for name, value in values.items() if name not in dropped.get(kind, ())}
        for kind, values in identity.items()
    }
    kept["rounds of"] = dict.fromkeys(kept.get("deck of", ()), 1)
    return manifest.model_copy(update={"identity": kept})

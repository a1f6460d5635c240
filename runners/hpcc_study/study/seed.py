"""Choose the seed from which a folder's orders follow."""

import secrets

from hpcc_study.store.folder import Results
from hpcc_study.store.launch_folder import LaunchFolders


def choose_seed(in_study: int | None, results: Results) -> int:
    """Return the study's seed, or else the folder's, or else a new one, so that two folders share no bad luck."""
    if in_study is not None:
        return in_study
    if (recorded := results.manifest().seed) is not None:
        return recorded
    folders = LaunchFolders(results)
    for name in folders.names():  # The manifest is lost, but each launch has recorded the seed too.
        if (spec := folders[name].spec()) and isinstance(
            seed := spec.shared.get("study key", {}).get("seed"), int
        ):
            return seed
    return secrets.randbelow(10**9)

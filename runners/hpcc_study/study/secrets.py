"""Find the values of a study's secrets, and keep them where its jobs read them."""

from collections.abc import Sequence
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.provision.runtimes import Builder, Built
from hpcc_study.secrets import marks
from hpcc_study.store.folder import Results
from hpcc_study.store.secret_values import keep_values, kept_values, remove_note, values_file


def require_secrets(names: Sequence[str], study_file: Path, results: Results, cache: Path) -> None:
    """Refuse a study whose secrets have no value."""
    if not names:
        return
    # A study that lies in a results folder, as those of `explain` do, may use that folder's values.
    for folder in [*reversed(study_file.absolute().parents), results.path]:
        marks.recalled.update(kept_values(folder, cache))
    if missing := [name for name in names if not marks.value_of(name)]:
        raise InputError(
            f"The study needs {len(missing)} secret(s), which no results folder or pack holds. "
            f"Set {', '.join(missing)} in the environment, and run the command again. See docs/reference/results.md#secrets."
        )


def keep_secrets(names: Sequence[str], built: Built, builder: Builder, results: Results) -> None:
    """Store the values of the study's secrets and of those that its images set."""
    names = [*names, *marks.names_in([runtime.image_variables for runtime in built.runtimes.values()])]
    if not names:
        remove_note(results)
        return
    values = {name: marks.value_of(name) or "" for name in names}
    file = values_file(results.path, builder.site.cache)
    keep_values(results, file, values, builder.timer.with_name("secrets"))

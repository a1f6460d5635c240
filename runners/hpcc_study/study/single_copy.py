"""Choose the rule by which a folder's runtimes lose MPI's single-copy transfers."""

from hpcc_study.config.study import Study
from hpcc_study.store.folder import Results
from hpcc_study.store.launch_folder import LaunchFolders

_FIRST_FORMAT_WITH_EACH = 3


def choose_single_copy(study: Study, results: Results) -> str:
    """Return the study's rule. If it names none, a folder keeps the default under which it was measured."""
    is_released = results.manifest().format_version < _FIRST_FORMAT_WITH_EACH
    if "single_copy" not in study.model_fields_set and is_released and LaunchFolders(results).names():
        return "same"
    return study.single_copy

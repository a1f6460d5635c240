"""Find the values of a study's secrets, and keep them where its jobs read them."""

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.errors import InputError
from hpcc_study.provision.runtimes import Built
from hpcc_study.secrets import marks
from hpcc_study.store.secret_values import keep_values, kept_values, remove_note, values_file


def _names(campaign: Campaign) -> list[str]:
    study = campaign.study
    runtimes = [runtime.spec for runtime in campaign.active_runtimes]
    benchmarks = list(study.benchmarks.values())
    return marks.names_in(campaign.site.spec, campaign.software.mpi.spec, runtimes, benchmarks)


def require_secrets(campaign: Campaign) -> bool:
    """Refuse a study whose secrets have no value. Returns whether it has any."""
    if not (names := _names(campaign)):
        return False
    # A study that lies in a results folder, as those of `explain` do, may use that folder's values.
    folders = [*reversed(campaign.study.source.path.absolute().parents), campaign.results.path]
    for folder in folders:
        marks.recalled.update(kept_values(folder, campaign.site.spec.cache))
    if missing := [name for name in names if not marks.value_of(name)]:
        raise InputError(
            f"The study needs {len(missing)} secret(s), which no results folder or pack holds. "
            f"Set {', '.join(missing)} in the environment, and run the command again. See docs/secrets.md."
        )
    return True


def keep_secrets(campaign: Campaign, built: Built) -> None:
    of_images = marks.names_in([runtime.image_variables for runtime in built.runtimes.values()])
    if not (names := [*_names(campaign), *of_images]):
        remove_note(campaign.results)
        return
    file = values_file(campaign.results.path, campaign.site.spec.cache)
    values = {name: marks.value_of(name) or "" for name in names}
    keep_values(campaign.results, file, values, campaign.builder.timer.with_name("secrets"))

"""The earlier study that a folder is compared with."""

from pydantic import BaseModel, ConfigDict


class Against(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    folder: str  # with links resolved, since one such as `latest` moves on
    label: str
    metrics: list[str] | None = None
    swing: float | None = None

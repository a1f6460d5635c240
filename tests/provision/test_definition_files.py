"""Everything that a definition takes from beside it is in its image's cache key."""

from types import SimpleNamespace

import pytest

from hpcc_study.provision import images
from hpcc_study.provision.definition_files import copied_files

DOCKER = {
    "COPY *.c /src/": "a.c|b.c",
    "  copy a.c b.c /src/": "a.c|b.c",
    "COPY\t--chown=1:1 --link a.c b.c": "a.c",
    'ADD --chmod=755 ["my file", "a.c", "/src/"]': "a.c|my file",
    "COPY a.c \\\n# remark\n  b.c \\\n  /src/": "a.c|b.c",
    "# escape=`\nCOPY a.c `\n b.c /src/": "a.c|b.c",
    'COPY "my file" /src/\r\nCOPY /src /src\r': "my file|src",
    "COPY [^a].c it's /src/": "b.c|it's",
    "ARG N=a\nCOPY ${N}.c /src/": "a.c|b.c",
    "COPY --from=build a.c /\n# COPY b.c /\nRUN cp b.c /\nADD https://example.org/a.c /": "",
    "RUN --mount=type=cache,target=/c --mount=type=bind,source=src,target=/s make": "src",
    'RUN --mount=type=bind,src="my file",dst=/s --mount=from=x,src=a.c,dst=/t make': "my file",
    "RUN --mount=target=/s make": ".",
}
APPTAINER = {
    "%files\n  *.c /src\n\n  # base.sif\n  src\n%post\n  base.sif": "a.c|b.c|src",
    '  %Files # remark\n  "my file" /opt': "my file",
    "%appfiles solver\n  a.c\n%files from build\n  b.c": "a.c",
    "%files\n  {{ name }}.c /src": "a.c|b.c",
    "Bootstrap: localimage\nFrom: base.sif": "base.sif",
    "Bootstrap: docker\nFrom: src": "",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("a.c", "b.c", "my file", "it's", "base.sif", "src/x"):
        (tmp_path / name).write_text("1")
    return tmp_path


@pytest.mark.parametrize("text", DOCKER | APPTAINER)
def test_what_a_definition_takes(folder, text):
    (definition := folder / ("Dockerfile" if text in DOCKER else "image.def")).write_text(text + "\n")
    found = [str(path.relative_to(folder)) for path in copied_files(definition)]
    assert "|".join(found) == (DOCKER | APPTAINER)[text]


def test_an_edit_or_a_move_gives_another_image(folder, monkeypatch):
    def cached(entry, *_):
        entry.mkdir(parents=True, exist_ok=True)
        (entry / "sha256").touch()
        return entry

    monkeypatch.setattr(images, "cached", cached)
    (definition := folder / "Dockerfile").write_text("FROM scratch\nCOPY */x /\n")
    runtime = SimpleNamespace(
        spec=SimpleNamespace(image=str(definition), image_args={}), image_format="as-is"
    )
    site = SimpleNamespace(cache=folder / "cache", build=SimpleNamespace(images={}, base_image=None))
    found = {images.build_image(runtime, site, None) for _ in range(2)}
    (folder / "src/x").write_text("2")
    found.add(images.build_image(runtime, site, None))
    (folder / "src").rename(folder / "other")
    found.add(images.build_image(runtime, site, None))
    assert len(found) == 3

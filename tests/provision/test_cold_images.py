"""The copy of an image that a cold start uses."""

import subprocess
import tarfile

import pytest

from hpcc_study.errors import InputError
from hpcc_study.provision.cold_images import ColdImage
from hpcc_study.provision.image_files import Converter, hashed


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_it_has_every_file_whole_and_the_added_ones_for_any_user(tmp_path, form):
    long_name = f"bin/{'n' * 200}"
    for name in ("root/bin", "built/made"):
        (tmp_path / name).mkdir(parents=True)
    with (tmp_path / "root" / long_name).open("wb") as sparse:
        sparse.seek(1 << 20)
        sparse.write(b"end")
    (tmp_path / "built/made/private").touch(0o600)
    flags = ["--sparse", f"--format={form}", "--owner=70000000"]
    subprocess.run(["tar", *flags, "-cf", "base.tar", "-C", "root", "."], cwd=tmp_path, check=True)
    image = ColdImage(
        Converter(tmp_path / "cache", {}), hashed(tmp_path / "base.tar"), tmp_path / "built/made"
    )
    with tarfile.open(image.file("tar.gz")) as made:
        assert made.extractfile(f"./{long_name}").read() == bytes(1 << 20) + b"end"
        assert made.getmember("./cold-start/private").mode & 0o777 == 0o644
        assert {member.uid for member in made} == {0}


def test_an_archive_that_python_cannot_read_is_refused_with_the_fix(tmp_path):
    (file := tmp_path / "base.tar.zst").write_bytes(b"\x28\xb5\x2f\xfd" + bytes(range(200)))
    with pytest.raises(InputError, match="Decompress it"):
        ColdImage(Converter(tmp_path / "cache", {}), hashed(file), None).file("tar")

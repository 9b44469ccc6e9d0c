"""The cache and the patch, on a made-up Linux whose Makefile joins a few files together."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from neatmp._errors import RunError
from neatmp._kernel import build, sources, tree

MAKEFILE = """
allnoconfig: ; cp $(KCONFIG_ALLCONFIG) $(O)/.config
linux: $(O)/one.o $(O)/core.o ; cat $^ >$(O)/linux
$(O)/one.o: net/mptcp/rbs/one.c ; ! grep -q broken $<; s=$$?; cp $< $@; exit $$s
	touch $(O)/.one.o.cmd
$(O)/core.o: core.c ; cp $< $@; touch $(O)/.core.o.cmd; echo core >>$(O)/compiled
"""
PATCH = "--- a/core.c\n+++ b/core.c\n@@ -1 +1,2 @@\n-stock\n+stock\n+{}\n"


class Checkout:
    def __init__(self, folder):
        self.folder, self.kernel = folder, folder / "kernel"
        self.write("guest/init.c", "int main(void) { return 0; }\n")
        self.write("guest/common.config", "")
        self.write("guest/uml.config", "")
        self.write("hooks.patch", PATCH.format("hook"))
        self.write("rbs/one.c", "one\n")
        self.release("stock\n")

    def write(self, name, text):
        (self.kernel / name).parent.mkdir(parents=True, exist_ok=True)
        (self.kernel / name).write_text(text)

    def release(self, core):
        linux = self.folder / tree.NAME
        linux.mkdir(exist_ok=True)
        (linux / "Makefile").write_text(MAKEFILE)
        (linux / "core.c").write_text(core)
        with tarfile.open(self.folder / "linux.tar", "w") as tarball:
            tarball.add(linux, tree.NAME)
        os.utime(self.folder / "linux.tar", (len(core), len(core)))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    if set(build.missing_packages()) & {"gcc", "make", "patch"} or os.uname().machine != "x86_64":
        pytest.skip("no kernel can be built here")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sources, "KERNEL", tmp_path / "kernel")
    monkeypatch.setattr(tree, "TARBALL", tmp_path / "linux.tar")
    monkeypatch.setattr(build, "_PACKAGE_OF_TOOL", {})
    return Checkout(tmp_path)


def test_versions_keep_their_own_kernels_and_share_objects(checkout):
    assert build.built() is None
    first = build.build()
    checkout.write("rbs/one.c", "two\n")
    assert build.built() is None
    assert (build.build().read_text(), first.read_text()) == ("two\nstock\nhook\n", "one\nstock\nhook\n")
    assert (build.cache_folder() / "uml" / "compiled").read_text() == "core\n"
    checkout.write("rbs/one.c", "one\n")
    assert build.built() == first


def test_a_changed_or_withdrawn_patch_starts_from_the_original(checkout):
    build.build()
    checkout.write("hooks.patch", PATCH.format("other"))
    assert build.build().read_text() == "one\nstock\nother\n"
    checkout.write("hooks.patch", "")
    assert build.build().read_text() == "one\nstock\n"


def test_a_new_release_of_the_sources_is_unpacked(checkout):
    build.build()
    checkout.release("stock\nnewer\n")
    assert build.build().read_text() == "one\nstock\nhook\nnewer\n"
    checkout.release("unlike\n")
    with pytest.raises(RunError, match="does not fit"):
        build.build()


def test_an_object_that_a_failed_build_left_is_not_trusted(checkout):
    checkout.write("rbs/one.c", "broken\n")
    for _ in range(2):
        with pytest.raises(RunError, match="did not build"):
            build.build()


def test_missing_sources_name_their_package(checkout):
    tree.TARBALL.unlink()
    with pytest.raises(RunError, match=r"apt install linux-source-6\.12"):
        build.build()


def test_the_patch_creates_the_runtime_and_stays_inside_mptcp(tmp_path):
    patch = sources.user_patch()
    assert {Path(name).parent for name in sources.patched_paths(patch)} == {Path("net/mptcp")}
    subprocess.run(["git", "apply", "--include=net/mptcp/*/*"], input=patch, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "net/mptcp/rbs/progmp/progmp.h").read_bytes() == (
        sources.PACKAGE / "progmp/progmp.h"
    ).read_bytes()
    assert "mptcp-y += rbs/connection.o\n" in (tmp_path / "net/mptcp/rbs/Makefile").read_text()
    assert "mptcp-y += coupled/lia.o\n" in (tmp_path / "net/mptcp/coupled/Makefile").read_text()

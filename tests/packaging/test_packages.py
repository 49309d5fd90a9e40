"""The installed program, both packages and a fresh clone, each used outside the checkout."""

import json
import os
import re
import shutil
import sys
import tarfile
import unittest
from pathlib import Path

from harness import HEADER, PTXRES, ROOT, Case, kernel, main, needs

BUILD = Path(PTXRES).parent
PROJECT = """cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(user LANGUAGES CUDA)
find_package(ptxres REQUIRED)
enable_testing()
add_library(kernels STATIC k.cu)
add_library(objects OBJECT k.cu)
ptxres_add_check(TARGET kernels BUDGET "my budget.toml")
ptxres_add_check(TARGET objects BUDGET "my budget.toml" ARCH a100 OPTIONS --max-regs 64 FAIL_BUILD)
"""


@needs("cmake")
class Packages(Case):
    def check_main_job(self, program):
        self.write("k.ptx", HEADER + kernel(shared=4000))
        report = json.loads(self.run_tool(program, "--json", "k.ptx", "--max-smem", "3999", code=1).stdout)
        self.assertEqual(report["kernels"][0]["usage"]["shared_bytes"], 4000)

    def install(self):
        self.run_tool("cmake", "--install", BUILD, "--prefix", self.dir / "prefix")
        return self.dir / "prefix"

    def check_tree(self, prefix):
        self.check_main_job(prefix / "bin/ptxres")
        self.assertEqual(json.loads((prefix / "share/ptxres/ptxres.schema.json").read_text())["title"], "ptxres report")
        self.assertIn(r"\-\-max\-smem", (prefix / "share/man/man1/ptxres.1").read_text())
        for name in ("cmake/ptxres/ptxresConfig.cmake", "bash-completion/completions/ptxres", "zsh/site-functions/_ptxres", "doc/ptxres/THIRD-PARTY-NOTICES.txt"):
            self.assertTrue((prefix / "share" / name).exists(), name)

    def package(self, generator, pattern):
        self.run_tool("cpack", "-G", generator, "--config", BUILD / "CPackConfig.cmake", "-B", self.dir / "packages")
        (path,) = (self.dir / "packages").glob(pattern)
        return path

    def test_the_tarball_needs_only_the_c_library_and_what_libarchive_does(self):
        self.run_tool("tar", "-xf", self.package("TGZ", "*.tar.gz"), "--one-top-level=unpacked", "--strip-components=1")
        self.check_tree(self.dir / "unpacked")
        libraries = re.findall(r"NEEDED.*\[(.*)\]", self.run_tool("readelf", "-d", "unpacked/bin/ptxres").stdout)
        self.assertEqual([name for name in libraries if not re.match(r"lib([cm]|bz2|lzma|nettle)\.so|ld-linux", name)], [])

    @needs("dpkg-shlibdeps", "file")
    def test_the_deb(self):
        package = self.package("DEB", "*.deb")
        self.run_tool("dpkg-deb", "-x", package, "unpacked")
        self.check_tree(self.dir / "unpacked/usr")
        self.assertRegex(self.run_tool("dpkg-deb", "-f", package, "Depends").stdout, r"^(lib(c6|bz2|lzma|nettle)[^,]*(, |$))+$")

    def test_the_source_distribution_holds_the_sources_and_configures(self):
        (backend,) = re.findall(r"scikit-build-core==\S+", (ROOT / "src/packaging/requirements.txt").read_text())
        self.run_tool(sys.executable, "-m", "venv", "env")
        python = self.dir / "env/bin/python"
        self.run_tool(python, "-m", "pip", "install", "-q", backend, env={"XDG_CACHE_HOME": os.path.expanduser("~/.cache")})
        script = "import sys; from scikit_build_core.build import build_sdist; build_sdist(sys.argv[1])"
        self.run_tool(python, "-c", script, self.dir / "dist", cwd=ROOT / "src/python")
        (package,) = (self.dir / "dist").iterdir()

        with tarfile.open(package) as archive:
            packed = {name.partition("/program/")[2] for name in archive.getnames()}
        sources = {path.relative_to(ROOT).as_posix() for pattern in ("src/**/*.cpp", "include/**/*.h") for path in ROOT.glob(pattern)}
        self.assertEqual(sources - packed, set())

        # pip goes through every step, but compiles nothing.
        settings = ("cmake.define.PTXRES_PINNED=OFF", "build.targets=help", "install.components=none")
        self.run_tool(python, "-m", "pip", "install", "--no-build-isolation", package, *(f"--config-settings={setting}" for setting in settings))
        self.run_tool(python, "-c", "import ptxres")

    @needs("zsh")
    def test_completions(self):
        share = self.install() / "share"
        script = f'source {share}/bash-completion/completions/ptxres; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ptxres; echo "${{COMPREPLY[@]}}"'
        for words, expected in ((["exp"], "explain"), (["sass", "--li"], "--listing"), (["--format", "sa"], "sarif")):
            self.assertEqual(self.run_tool("bash", "-c", script, "bash", "ptxres", *words).stdout.strip(), expected)
        specs = self.run_tool("zsh", "-fc", f"_arguments() {{ print -l -- $@ }}; words=(ptxres sass); source {share}/zsh/site-functions/_ptxres").stdout
        self.assertIn("\n--listing[Add the annotated machine code]\n", specs)

    @needs("nvcc")
    def test_the_cmake_function(self):
        self.write("user/CMakeLists.txt", PROJECT)
        self.write("user/k.cu", "__global__ void k(int* p) { __shared__ int s[100]; s[*p] = 1; __syncthreads(); *p = s[threadIdx.x]; }")
        self.run_tool("cmake", "-S", "user", "-B", "out", f"-DCMAKE_PREFIX_PATH={self.install()}")
        for budget, passes in ((400, True), (399, False)):
            self.write("user/my budget.toml", f"[[budget]]\nshared_bytes = {budget}\n")
            for command in (["cmake", "--build", "out"], ["ctest", "--test-dir", "out", "--no-tests=error", "--output-on-failure"]):
                done = self.run_tool(*command, code=None)
                self.assertEqual((done.returncode == 0, "over the budget of 399" in done.stdout), (passes, not passes), done.stdout + done.stderr)

    @needs("git")
    @unittest.skipUnless((ROOT / ".git").exists(), "needs a git checkout")
    def test_a_clone_builds_and_runs_with_one_command(self):
        self.run_tool("git", "clone", "--quiet", ROOT.as_uri(), "clone")
        if shutil.which("ccache"):
            self.env.update(CMAKE_CXX_COMPILER_LAUNCHER="ccache", CCACHE_BASEDIR=str(self.dir), CCACHE_DIR=os.path.expanduser("~/.cache/ccache"))
        self.check_main_job(self.dir / "clone/samples/run")
        self.assertIn("transpose", self.run_tool("clone/samples/run").stdout)
        self.assertEqual(len(json.loads(self.run_tool("clone/samples/run", "--json").stdout)["kernels"]), 4)


if __name__ == "__main__":
    main()

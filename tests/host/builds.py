"""Builds one CUDA source in many ways, with one run of nvcc for each host compiler."""

import shutil
import subprocess
from pathlib import Path

LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
CLANG = "clang++-19"
# The stubs of CUDA 11 and 12, which later toolkits still write on request.
OLD_STUBS = "-D__NV_LEGACY_LAUNCH"


def run(*command, folder):
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} exits {done.returncode}\n{done.stderr[-3000:]}")
    return done.stdout


class Unit:
    """The host side of a source, as nvcc hands it to the host compiler."""

    def __init__(self, folder, source, compiler="g++", nvcc_options=()):
        self.folder = Path(folder)
        self.compiler = compiler
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "unit.cu").write_text(source)
        self.nvcc("--cuda", "--keep", *nvcc_options, "unit.cu")

    def nvcc(self, *arguments):
        common = ["-w", "-ccbin", self.compiler, "-gencode", "arch=compute_80,code=sm_80"]
        run("nvcc", *common, *arguments, folder=self.folder)

    def compile(self, *options, output="unit.o"):
        toolkit = Path(shutil.which("nvcc")).resolve().parent.parent
        folders = [toolkit / "include", *toolkit.glob("targets/*/include")]
        includes = [f"-I{folder}" for folder in folders]
        source = "unit.cudafe1.cpp"
        run(
            self.compiler, "-w", "-c", *includes, *options, source, "-o", output, folder=self.folder
        )
        return self.folder / output

    def link(self, *arguments, output="program"):
        """Links with NVIDIA's runtime, the static one unless the arguments say otherwise."""
        self.nvcc("--no-device-link", *arguments, "-o", output)
        return self.folder / output

    def strip(self, file):
        run("strip", file, "-o", f"{file}.stripped", folder=self.folder)
        return Path(f"{file}.stripped")


def host_sites(row):
    return [launch for launch in row["recorded_launches"] if launch["source"] == "host"]

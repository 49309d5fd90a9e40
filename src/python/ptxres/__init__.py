"""Runs the ptxres program and returns its JSON.

An input is a path, PTX text, the bytes of a binary, or a compiled Triton, CuPy or Numba kernel.
Options are the command line's, as `max_smem="48K"`. True gives a switch, a list repeats an option,
and `nvcc_flags` are the words that follow `--`.
"""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from ._inputs import paths_of

__all__ = ["CheckFailed", "Error", "check", "program", "report"]


class Error(Exception):
    """ptxres could not answer. `report` is as much as it has, or None."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report


class CheckFailed(Error, AssertionError):
    """A kernel is over a budget or a limit, or has grown past its baseline."""


def program() -> Path:
    """The program that was installed with this module."""
    recorded = [Path(str(file.locate())) for file in metadata.files("ptxres") or []]
    # pip install --target moves the program, and does not record that.
    for path in [*recorded, *(Path(__file__).parent.parent / "bin").glob("ptxres*")]:
        if path.name in ("ptxres", "ptxres.exe") and path.is_file():
            return path.resolve()
    raise Error("the ptxres package was installed without its program")


def report(*inputs: object, **options: object) -> dict[str, Any]:
    """The JSON report, with any failed checks among its findings. Raises Error if ptxres cannot answer."""
    return _run(inputs, options, tolerates_failure=True)


def check(*inputs: object, **options: object) -> dict[str, Any]:
    """The same, but a failed check raises CheckFailed, with the findings as its message."""
    __tracebackhide__ = True  # pytest then points at the caller.
    return _run(inputs, options, tolerates_failure=False)


def _words_of(name: str, value: object) -> list[str]:
    option = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if name in ("block", "cluster") and isinstance(value, (list, tuple)):
        value = "x".join(map(str, value))
    return [f"{option}={item}" for item in (value if isinstance(value, (list, tuple)) else [value])]


def _drop_folder(baseline: Path, folder: Path) -> None:
    """A baseline's paths are absolute or from the current folder, so the folder is found by its own random name."""
    if baseline.is_file():
        text, count = re.subn(b'"[^"]*' + re.escape(folder.name.encode()) + b"/", b'"', baseline.read_bytes())
        if count:
            baseline.write_bytes(text)


def _run(inputs: tuple[object, ...], options: dict[str, object], tolerates_failure: bool) -> dict[str, Any]:
    __tracebackhide__ = True
    flags = options.pop("nvcc_flags", None) or []
    if not isinstance(flags, (list, tuple)):
        raise TypeError("nvcc_flags must be a list of words")
    if not inputs or options.keys() & {"format", "output", "help", "version"}:
        raise TypeError("give at least one input, and no option that replaces the JSON")
    words = [word for name, value in options.items() for word in _words_of(name, value)]
    with tempfile.TemporaryDirectory(prefix="ptxres-") as folder:
        paths = [path for index, item in enumerate(inputs, 1) for path in paths_of(item, Path(folder, f"input{index}"))]
        # Paths go first, so that an option which lacks its value cannot take one.
        done = subprocess.run([str(program()), "--json", *paths, *words, "--", *map(str, flags)], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    # The folder's name would make each run's report and baseline differ.
    prefix = (Path(folder).as_posix() + "/").encode()
    output, findings = (stream.replace(prefix, b"").decode(errors="replace").strip() for stream in (done.stdout, done.stderr))
    _drop_folder(Path(str(options.get("write_baseline") or "")), Path(folder))
    if done.returncode not in (0, 1, 2) or not output:
        raise Error(findings or f"ptxres ended with code {done.returncode}")
    result: dict[str, Any] = json.loads(output)
    if done.returncode == 2:
        raise Error(findings, result)
    if done.returncode == 1 and not tolerates_failure:
        raise CheckFailed(findings, result)
    return result

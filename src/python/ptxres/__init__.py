"""Runs the ptxres program and returns its JSON.

An input is a path, PTX text, the bytes of a binary, or a compiled Triton, CuPy or Numba kernel.
A dictionary gives inputs names, so that their order does not matter to a baseline.
Options are the command line's, as `max_smem="48K"`. True gives a switch, a list repeats an option,
and `nvcc_flags` are the words that follow `--`.
"""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ._inputs import paths_of

__all__ = ["CheckFailed", "Error", "KernelWarning", "check", "diff", "program", "report"]


class Error(Exception):
    """ptxres could not answer. `report` is as much as it has, or None."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report


class CheckFailed(Error, AssertionError):
    """A kernel is over a budget or a limit, or has grown past its baseline."""


class KernelWarning(UserWarning):
    """A finding of the severity `warning`."""


def program() -> Path:
    """The program that was installed with this module."""
    recorded = [Path(str(file.locate())) for file in metadata.files("ptxres") or []]
    # pip install --target moves the program, and does not record that.
    for path in [*recorded, *(Path(__file__).parent.parent / "bin").glob("ptxres*")]:
        if path.name in ("ptxres", "ptxres.exe") and path.is_file():
            return path.resolve()
    raise Error("the ptxres package was installed without its program")


def report(*inputs: object, **options: object) -> dict[str, Any]:
    """The JSON report, with any failed checks among its findings.

    Raises Error if ptxres cannot answer.
    """
    return _run(inputs, options, tolerates_failure=True)


def check(*inputs: object, **options: object) -> dict[str, Any]:
    """The same, but a failed check raises CheckFailed, with the findings as its message."""
    __tracebackhide__ = True  # pytest then points at the caller.
    return _run(inputs, options, tolerates_failure=False)


def diff(old: object, new: object, **options: object) -> dict[str, Any]:
    """The JSON document of `ptxres diff`, for one input on each side.

    With `fail_on_regression=True`, growth raises CheckFailed.
    """
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory(prefix="ptxres-") as folder:
        sides = [_one_path(old, Path(folder, "old")), _one_path(new, Path(folder, "new"))]
        return _answer(["diff", *sides], options, Path(folder), tolerates_failure=False)


def _one_path(item: object, folder: Path) -> str:
    """An input that is several files is given as their folder."""
    paths = _paths_of_all((item,), folder)
    if len(paths) == 1:
        return paths[0]
    if not all(folder in Path(path).parents for path in paths):
        raise TypeError("a side of a diff is one path, or inputs that are in memory")
    return folder.as_posix()


def _paths_of_all(inputs: tuple[object, ...], folder: Path) -> list[str]:
    """Each input in memory gets a folder, named by its key in a dictionary or else by its place."""
    named: dict[str, object] = {}
    for index, item in enumerate(inputs, 1):
        group = item if isinstance(item, Mapping) else {f"input{index}": item}
        for name in sorted(group):
            if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name) or name in named:
                raise ValueError(f"{name!r} cannot name an input: use a word, and use it once")
            named[name] = group[name]
    return [path for name, item in named.items() for path in paths_of(item, folder / name)]


def _words_of(name: str, value: object) -> list[str]:
    option = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if name in ("block", "cluster") and isinstance(value, (list, tuple)):
        value = "x".join(map(str, value))
    if isinstance(value, Mapping):
        value = [f"{metric}={amount}" for metric, amount in value.items()]
    items = value if isinstance(value, (list, tuple)) else [value]
    return [f"{option}={item}" for item in items]


def _run(
    inputs: tuple[object, ...], options: dict[str, object], tolerates_failure: bool
) -> dict[str, Any]:
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory(prefix="ptxres-") as folder:
        paths = _paths_of_all(inputs, Path(folder))
        return _answer(paths, options, Path(folder), tolerates_failure)


def _answer(
    operands: list[str], options: dict[str, object], folder: Path, tolerates_failure: bool
) -> dict[str, Any]:
    __tracebackhide__ = True
    flags = options.pop("nvcc_flags", None) or []
    if not isinstance(flags, (list, tuple)):
        raise TypeError("nvcc_flags must be a list of words")
    if not operands or options.keys() & {"format", "output", "help", "version"}:
        raise TypeError("give at least one input, and no option that replaces the JSON")
    words = [word for name, value in options.items() for word in _words_of(name, value)]
    # Paths go first, so that an option which lacks its value cannot take one.
    command = [str(program()), "--json", *operands, *words, "--", *map(str, flags)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    output, findings = _without(folder, done.stdout), _without(folder, done.stderr)
    if done.returncode not in (0, 1, 2) or not output:
        raise Error(findings or f"ptxres ended with code {done.returncode}")
    result: dict[str, Any] = json.loads(output)
    if done.returncode == 2:
        raise Error(findings, result)
    if done.returncode == 1 and not tolerates_failure:
        raise CheckFailed(findings, result)
    for finding in result["findings"]:
        if finding["severity"] == "warning":
            subject = finding["kernel"] or finding["file"] or "ptxres"
            message = f"{subject}: {finding['message']} [{finding['rule']}]"
            warnings.warn(message, KernelWarning, stacklevel=3 if operands[0] == "diff" else 4)
    return result


def _without(folder: Path, stream: bytes) -> str:
    """The temporary folder's name would make each run's report differ."""
    text = stream.decode(errors="replace").replace(folder.as_posix() + "/", "")
    here = Path.cwd()
    if here in folder.parents:  # The program then writes it from the current folder.
        text = text.replace(folder.relative_to(here).as_posix() + "/", "")
    return text.strip()

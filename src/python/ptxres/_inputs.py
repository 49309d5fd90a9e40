"""Turns what a caller has into files that the program reads.

Kernels are told by their attributes, so no library is imported for them.
"""

from __future__ import annotations

import copy
import importlib
import io
import json
import os
import threading
from pathlib import Path
from typing import Any

_WATCHING_CUPY = threading.Lock()


def paths_of(item: Any, folder: Path) -> list[str]:
    """The inputs that stand for `item`. Any files go into `folder`, which need not exist."""
    if isinstance(item, os.PathLike) or (
        isinstance(item, str) and not ("\n" in item or ".version " in item)
    ):
        path = os.fsdecode(item)
        # It must not be taken for an option or a command.
        return [os.path.join(os.curdir, path) if path.startswith("-") or path.isalpha() else path]
    files = _files_of(item)
    if not files:
        raise ValueError("this kernel has not been compiled yet; launch it once first")
    is_triton = "kernel.json" in files
    if is_triton:
        # Kernels in neighbouring folders would be an autotuner's candidates, which need not all
        # launch.
        folder /= "triton"
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    # Triton's metadata leads the program to the code beside it.
    return [(folder / name).as_posix() for name in (["kernel.json"] if is_triton else files)]


def _files_of(item: Any) -> dict[str, str | bytes]:
    if isinstance(item, str):
        return {"text": item}
    if isinstance(item, (bytes, bytearray, memoryview)):
        return {"bytes": bytes(item)}
    if hasattr(item, "asm") and hasattr(item, "metadata"):
        return _triton_files(item)
    if hasattr(item, "overloads") and hasattr(item, "inspect_asm"):
        return _numba_files(item)
    if all(hasattr(item, name) for name in ("code", "options", "backend")):
        return _cupy_files(item)
    raise TypeError(
        f"ptxres cannot read a {type(item).__name__}. Give each path, text, binary or compiled "
        "kernel as an argument of its own; "
        "for Triton, that is what a launch or warmup() returns"
    )


def _triton_files(kernel: Any) -> dict[str, str | bytes]:
    metadata = kernel.metadata
    fields = (
        metadata
        if isinstance(metadata, dict)
        else metadata._asdict()
        if hasattr(metadata, "_asdict")
        else vars(metadata)
    )
    code = {f"kernel.{kind}": kernel.asm[kind] for kind in ("ptx", "cubin") if kind in kernel.asm}
    return {**code, "kernel.json": json.dumps(fields, default=str)}


def _numba_files(kernel: Any) -> dict[str, str | bytes]:
    """Numba applies max_registers and adds files when it links, so its PTX is not what runs."""
    files: dict[str, str | bytes] = {}
    for number, overload in enumerate(kernel.overloads.values(), 1):
        linked = overload.library.get_cubin()
        # numba-cuda wraps the bytes in an ObjectCode.
        files[f"signature{number}.cubin"] = bytes(getattr(linked, "code", linked))
    return files


def _cupy_files(kernel: Any) -> dict[str, str | bytes]:
    """CuPy keeps no cubin, and hides some of what decides it, such as a template's instances.

    So it builds a copy of the kernel in its own way, and this takes the cubin that it loads.
    """
    if kernel.code is None:
        return {Path(kernel.file_path).name: Path(kernel.file_path).read_bytes()}
    function: Any = importlib.import_module("cupy.cuda.function")
    cubins: dict[int, bytes] = {}  # By thread, since others may be compiling too.
    with _WATCHING_CUPY:
        module_type = function.Module

        def load(module: Any, cubin: bytes) -> None:
            cubins[threading.get_ident()] = cubin
            module_type.load(module, cubin)

        function.Module = type("Module", (module_type,), {"load": load})
        try:
            # CuPy remembers its modules by their log stream too, so a new stream loads a new one.
            copy.copy(kernel).compile(log_stream=io.StringIO())
        finally:
            function.Module = module_type
    return {"kernel.cubin": cubins[threading.get_ident()]}

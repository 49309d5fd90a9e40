"""Turns what a caller has into files that the program reads. Kernels are told by their attributes, so no library is imported for them."""

from __future__ import annotations

import importlib
import json
import os
from pathlib import Path
from typing import Any


def paths_of(item: Any, folder: Path) -> list[str]:
    """The inputs that stand for `item`. Any files go into `folder`, which need not exist."""
    if isinstance(item, os.PathLike) or (isinstance(item, str) and not ("\n" in item or ".version " in item)):
        path = os.fsdecode(item)
        # It must not be taken for an option or a command.
        return [os.path.join(os.curdir, path) if path.startswith("-") or path.isalpha() else path]
    files = _files_of(item)
    if not files:
        raise ValueError("this kernel has not been compiled yet; launch it once first")
    is_triton = "kernel.json" in files
    if is_triton:
        folder /= "triton"  # Kernels in neighbouring folders would be an autotuner's candidates, which need not all launch.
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
    if hasattr(item, "inspect_asm"):
        listings = item.inspect_asm()  # Numba has one for each signature.
        return {f"signature{number}.ptx": text for number, text in enumerate(listings.values() if isinstance(listings, dict) else [listings], 1)}
    if all(hasattr(item, name) for name in ("code", "options", "backend")):
        return {"kernel.cubin": _cupy_cubin(item)}
    raise TypeError(
        f"ptxres cannot read a {type(item).__name__}. Give each path, text, binary or compiled kernel as an argument of its own; "
        "for Triton, that is what a launch or warmup() returns"
    )


def _triton_files(kernel: Any) -> dict[str, str | bytes]:
    metadata = kernel.metadata
    fields = metadata if isinstance(metadata, dict) else metadata._asdict() if hasattr(metadata, "_asdict") else vars(metadata)
    code = {f"kernel.{kind}": kernel.asm[kind] for kind in ("ptx", "cubin") if kind in kernel.asm}
    return {**code, "kernel.json": json.dumps(fields, default=str)}


def _cupy_cubin(kernel: Any) -> bytes:
    """CuPy keeps no copy of a RawKernel's code, so it compiles it again, with the options that it adds itself."""
    compiler = importlib.import_module("cupy.cuda.compiler")
    options = (*importlib.import_module("cupy._core.core").assemble_cupy_compiler_options(tuple(kernel.options)), "-ftz=true")
    if kernel.backend == "nvcc":
        return bytes(compiler.compile_using_nvcc(kernel.code, options))
    return bytes(compiler.compile_using_nvrtc(kernel.code, options, name_expressions=getattr(kernel, "name_expressions", None))[0])

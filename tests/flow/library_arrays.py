#!/usr/bin/env python3
"""Holds the inferred dynamic sizes to the static arrays of real kernels, such as a library's PTX.

Each kernel's largest shared array is made dynamic, so its declared size is the truth.
"""

import argparse
import collections
import json
import re
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import PTXRES  # noqa: E402

KERNEL = re.compile(r"^(?:\.\w+ )?\.entry ([\w$]+).*?^}", re.M | re.S)
ARRAY = re.compile(r"\.shared (\.align \d+ \.b8 [\w$]+)\[(\d+)\];")


def made_dynamic(text):
    """The new text, and the size that each changed kernel's array had."""
    sizes = {}

    def change(kernel):
        largest = max(ARRAY.finditer(kernel[0]), key=lambda array: int(array[2]), default=None)
        if not largest:
            return kernel[0]
        sizes[kernel[1]] = int(largest[2])
        return f".extern .shared {largest[1]}[];\n" + kernel[0].replace(largest[0], "")

    return KERNEL.sub(change, text), sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    tally, faults = collections.Counter(), []
    for file in parser.parse_args().files:
        text, sizes = made_dynamic(file.read_text())
        if not sizes:
            continue
        done = subprocess.run(
            [PTXRES, "--static", "--json", "-"],
            input=text,
            capture_output=True,
            text=True,
            check=False,
        )
        usages = {row["name"]: row["usage"] for row in json.loads(done.stdout)["kernels"]}
        for name, size in sizes.items():
            minimum, likely = (
                usages[name][f"dynamic_shared_{kind}_bytes"] for kind in ("min", "likely")
            )
            faults += (
                [f"{file} {name}: a minimum of {minimum}, in an array of {size}"]
                if minimum > size
                else []
            )
            tally[
                "unknown"
                if likely is None
                else "exact"
                if likely == size
                else "too low"
                if likely < size
                else "too high"
            ] += 1
    print(
        *faults,
        f"{len(faults)} faults in {sum(tally.values())} kernels; likely sizes: {dict(tally)}",
        sep="\n",
    )
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Holds the figures from parts of a module to those of one plain ptxas -v run on the whole.

With no files it makes seeded random modules. Each module is run cold, edited at random and run
again on the warm cache, and one of its kernels is run alone. Files are only run cold.
"""

import argparse
import collections
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[:0] = [str(Path(__file__).resolve().parent.parent / folder) for folder in ("", "account")]
from harness import PTXRES, printed_figures  # noqa: E402
from random_modules import Generator, read_elf  # noqa: E402

PADDING = "// Small modules are never divided.\n" * 1000


def whole_figures(ptxas, arch, path):
    """By kernel, from the log and the cubin; None if ptxas rejects the module."""
    cubin = path.with_suffix(".cubin")
    done = subprocess.run(
        [ptxas, "-v", "-arch", arch, path, "-o", cubin], capture_output=True, text=True, check=False
    )
    if done.returncode:
        return None
    sections, _ = read_elf(cubin.read_bytes())
    figures = printed_figures(done.stderr)
    for name, known in figures.items():
        banks = [
            (re.fullmatch(r"\.nv\.constant(\d+)(?:\.(.*))?", section), size)
            for section, (size, _) in sections.items()
        ]
        known["banks"] = {
            int(match[1]): size for match, size in banks if match and match[2] in (None, name)
        }
        known["code_bytes"] = sections[".text." + name][0]
        known["global_bytes"] = int(re.search(r"(\d+) bytes gmem", done.stderr)[1])
    return figures


def compare(ptxas, arch, path, tally, selections=((),)):
    """Returns the faults. ptxas is run through a script that notes whether it was given a part."""
    truth = whole_figures(ptxas, arch, path)
    if not truth:
        return []
    spy, calls = path.with_name("ptxas"), path.with_name("calls")
    if not spy.exists():
        spy.write_text(f'#!/bin/sh\necho "$@" >>"{calls}"\nexec "{ptxas}" "$@"\n')
        spy.chmod(0o755)
    faults = []
    for selection in selections:
        calls.write_text("")
        done = subprocess.run(
            [
                PTXRES,
                "--json",
                "--no-infer",
                "-j2",
                "--ptxas",
                spy,
                "--arch",
                arch,
                path,
                *selection,
            ],
            capture_output=True,
            check=False,
            env={**os.environ, "XDG_CACHE_HOME": str(path.with_name("cache"))},
        )
        rows = json.loads(done.stdout)["kernels"]
        runs = [line for line in calls.read_text().splitlines() if "input.ptx" in line]
        tally[
            "kernels from parts"
            if all("--options-file" in run for run in runs)
            else "kernels from the whole"
        ] += len(rows)
        faults += (
            []
            if selection or len(rows) == len(truth)
            else [f"{len(rows)} kernels, not {len(truth)}"]
        )
        for row in rows:
            ours = {
                **row["measured"],
                "banks": {bank["bank"]: bank["size"] for bank in row["details"]["constant_banks"]},
            }
            faults += [
                f"{row['name']} {key}: {ours[key]}, ptxas {value}"
                for key, value in truth[row["name"]].items()
                if ours[key] != value
            ]
    return faults


def edited(text, chance):
    """With one access removed or redirected, one array resized, or one more live register."""
    lines = text.split("\n")
    at = chance.choice(
        [
            number
            for number, line in enumerate(lines)
            if re.match(r"ld\.volatile|call|ret;|.*\[\d\]", line)
        ]
    )
    shared = re.findall(
        r"^(?:\.\w+ )?\.shared .* (\S+?)[\[;]", text.split(".entry")[0].split(".func")[0], re.M
    ) + re.findall(r"dynamic\d", text)
    if lines[at] == "ret;":
        lines[at] = (
            "mov.u32 %r3, %clock; mov.u32 %r4, %clock; st.global.v2.u32 [%rd], {%r4, %r3}; ret;"
        )
    elif re.search(r"\[\d\]", lines[at]):
        lines[at] = re.sub(r"\[\d\]", f"[{chance.randint(10, 99)}]", lines[at], count=1)
    else:
        lines[at] = (
            f"ld.volatile.shared.u8 %r1, [{chance.choice(shared)}];"
            if shared and chance.random() < 0.6
            else ""
        )
    return "\n".join(lines)


def compare_seed(ptxas, arch, seed, tally):
    chance = random.Random(seed)
    text = Generator(seed).module() + PADDING
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "m.ptx")
        path.write_text(text)
        faults = compare(ptxas, arch, path, tally, [["--kernel", "k0"], []])
        for _ in range(2):
            text = edited(text, chance)
            path.write_text(text)
            faults += compare(ptxas, arch, path, tally)
    return [f"seed {seed}, {arch}: {fault}" for fault in faults]


def compare_file(ptxas, file, tally):
    text = file.read_text()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.ptx").write_text(text)
        return [
            f"{file}: {fault}"
            for fault in compare(
                ptxas, re.search(r"\.target (\w+)", text)[1], Path(folder, "m.ptx"), tally
            )
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    args = parser.parse_args()
    tally = collections.Counter()
    faults = [fault for file in args.files for fault in compare_file(args.ptxas, file, tally)]
    for seed in range(args.seed, args.seed + (0 if args.files else args.count)):
        faults += compare_seed(args.ptxas, ("sm_80", "sm_90")[seed % 2], seed, tally)
    print(*faults, f"{len(faults)} faults; {dict(tally)}", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

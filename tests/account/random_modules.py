#!/usr/bin/env python3
"""Compares ptxres's predictions with a real ptxas, on seeded random modules.

It checks totals, the offsets of parameters and constants that the cubin records, and, with
nvdisasm and a target before sm_90, the offsets of shared variables in the machine code.
"""

import argparse
import json
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

TYPES = [".b8", ".b8", ".b8", ".u16", ".f32", ".u64", ".v2 .f32", ".v4 .u32"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.lines = [".version 7.0", ".target sm_50", ".address_size 64"]
        self.loads = {}  # The shared variables that each function loads, in order.
        # Vector variables switch off the parser's fast scan, so most modules go without.
        self.types = TYPES if self.chance(0.25) else TYPES[:-2]
        self.alike = self.chance(0.2)  # Variables of few shapes tie in ptxas's sorts.

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, items, most):
        return self.random.sample(items, self.random.randint(0, min(most, len(items))))

    def declare(self, space, prefix=""):
        self.count += 1
        name = f"{self.random.choice(['v', '_Z1v', '$v', 'a', 'bar', 'call'])}{self.count}x"
        align = f".align {1 << self.random.randint(0, 6)} " if self.chance(0.7) else ""
        kind = self.random.choice(self.types)
        shape = "".join(f"[{self.random.randint(1, 9)}]" for _ in range(self.random.choice([0, 1, 1, 2])))
        if self.alike:
            align, kind, shape = "", ".b8", f"[{self.random.randint(1, 2)}]"
        initial = " = {1}" if space != ".shared" and shape.count("[") == 1 and kind == ".b8" and self.chance(0.6) else ""
        self.lines.append(f"{prefix}{space} {align}{kind} {name}{shape}{initial};")
        return name

    def linkage(self):
        return self.random.choice(["", "", ".visible ", ".weak "])

    def parameters(self, name):
        shapes = [".u8 {}", ".u16 {}", ".f32 {}", ".u64 {}", ".u64 .ptr .global .align 64 {}"]
        shapes.append(f".align {1 << self.random.randint(0, 7)} .b8 {{}}[{self.random.randint(1, 70)}]")
        return ", ".join(".param " + self.random.choice(shapes).format(f"{name}_p{i}") for i in range(self.random.randint(0, 5)))

    def body(self, name, shared, callees, tables):
        self.lines += ["{", ".reg .b32 %r<5>;", ".reg .b64 %rd;", "mov.u64 %rd, %clock64;"]
        used = self.some(shared, 3)
        depth = 0
        for _ in range(self.random.randint(0, 4)):
            if self.chance(0.2):
                self.lines.append("{")
                depth += 1
            if self.chance(0.15):
                self.declare(self.random.choice([".const", ".global"]))
            elif (own := self.declare(".shared")) and self.chance(0.7):
                used.append(own)
        self.random.shuffle(used)
        self.loads[name] = used
        for variable in used:
            self.lines += [f"ld.volatile.shared.u8 %r1, [{variable}];", "st.global.u32 [%rd], %r1;"]
            self.lines += ["add.s32 %r2, %r2, 1;"] * self.random.randint(0, 3)
        self.lines += [f"call.uni {callee}, ();" for callee in self.some(callees, 2)]
        if self.textures and self.chance(0.2):
            self.lines += [f"tex.1d.v4.s32.s32 {{%r1, %r2, %r3, %r4}}, [{self.random.choice(self.textures)}, {{%r1}}];", "st.global.u32 [%rd], %r1;"]
        if tables and self.chance(0.2):
            mention = self.random.choice(["mov.u64 %rd, {};", "mov.u64 %rd, {};", "ld.global.u64 %rd, [{}];"])
            self.lines += [mention.format(self.random.choice(tables)), "st.global.u64 [%rd], %rd;"]
        self.lines += ["}"] * depth + ["ret;", "}"]

    def module(self):
        shared = []
        for _ in range(self.random.randint(0, 9)):
            space = self.random.choice([".shared", ".shared", ".const", ".global"])
            name = self.declare(space, self.linkage())
            shared += [name] if space == ".shared" else []
        for index in range(self.random.choice([0, 0, 1, 2])):
            self.lines.append(f".extern .shared .align {1 << self.random.randint(0, 7)} .b8 dynamic{index}[];")
        self.textures = [f"texture{index}" for index in range(self.random.choice([0, 0, 0, 2]))]
        self.lines += [f".global .texref {name};" for name in self.textures]
        functions = {f"f{number}": self.linkage() for number in self.some(range(1, 30), 4)}
        self.lines += [f"{functions[name]}.func {name}();" for name in self.random.sample(sorted(functions), len(functions))]
        tables = []
        if functions and self.chance(0.3):
            self.lines.append(f".global .u64 table[1] = {{{self.random.choice(sorted(functions))}}};")
            self.lines.append(".global .u64 link = table;")
            tables = ["table", "table", "link"]
        defined = []
        for name, linkage in functions.items():
            self.lines.append(f"{linkage}.func {name}()")
            self.body(name, shared, defined, tables)
            defined.append(name)
        for index in range(self.random.randint(1, 4)):
            self.lines.append(f"{self.linkage()}.entry k{index}({self.parameters(f'k{index}')})")
            self.body(f"k{index}", shared, defined, tables)
        return "\n".join(self.lines) + "\n"


def read_elf(data):
    """Each section's size and content, and each symbol's value."""
    (table,) = struct.unpack_from("<Q", data, 40)
    count, names = struct.unpack_from("<HH", data, 60)
    rows = [struct.unpack_from("<IIQQQQI", data, table + 64 * index) for index in range(count)]

    def string(section, at):
        start = rows[section][4] + at
        return data[start : data.index(0, start)].decode()

    sections = {string(names, row[0]): (row[5], data[row[4] : row[4] + row[5]]) for row in rows}
    strings = next(row[6] for row in rows if row[1] == 2)
    symbols = {string(strings, name): value for name, _, value, _ in struct.iter_unpack("<IIQQ", sections[".symtab"][1])}
    return sections, symbols


def parameter_records(info):
    """The parameters' total size and their offsets, from a kernel's attribute records."""
    total, offsets, at = 0, {}, 0
    while at < len(info):
        form, attribute, value = struct.unpack_from("<BBH", info, at)
        if attribute == 0x19:
            total = value
        elif attribute == 0x17:
            position, offset = struct.unpack_from("<HH", info, at + 8)
            offsets[position] = offset
        at += 4 + (value if form == 4 else 0)
    return total, [offsets[position] for position in sorted(offsets) if offsets[position] != 0xFFFF]  # A texture has none.


def variables(layout):
    return {slot["name"]: slot["offset"] for slot in layout if slot["kind"] == "variable"}


def offset_checks(offsets, symbols):
    return [(f"offset of {name}", offset, symbols[name]) for name, offset in offsets.items() if name in symbols]


def compare(ptxres, ptxas, text, arch, options=(), loads=None):
    """The count of kernels and a list of faults; None if ptxas rejects the module."""
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "m.ptx"), Path(folder, "m.cubin")
        source.write_text(text)
        real = subprocess.run([ptxas, "-v", "-arch", arch, *options, source, "-o", cubin], capture_output=True, text=True, check=False)
        if real.returncode:
            return None
        sections, symbols = read_elf(cubin.read_bytes())
        code = subprocess.run(["nvdisasm", "-c", cubin], capture_output=True, text=True, check=True).stdout if loads else ""
        flags = [f"--ptxas-option={option}" for option in options]
        report = json.loads(subprocess.run([ptxres, "--static", "--json", "--arch", arch, *flags, source], capture_output=True, check=False).stdout)

    blocks = dict(re.findall(r"entry function '([^']+)'.*?(Used [^\n]*)", real.stderr, re.S))
    checks = [("kernels", sorted(row["name"] for row in report["kernels"]), sorted(blocks))]
    for row in report["kernels"]:
        name = row["name"]
        param_bytes, param_offsets = parameter_records(sections[f".nv.info.{name}"][1])
        truth = {
            "shared_bytes": int((re.search(r"(\d+) bytes smem", blocks[name]) or [0, 0])[1]),
            "global_bytes": int(re.search(r"(\d+) bytes gmem", real.stderr)[1]),
            "const_bytes": sections.get(".nv.constant3", [0])[0],
            "cmem0_bytes": sections[f".nv.constant0.{name}"][0],
            "param_bytes": param_bytes,
        }
        checks += [(f"{name} {key}", row["predicted"][key], value) for key, value in truth.items() if key not in row["estimates"]]
        if param_offsets:
            checks.append((f"{name} parameter offsets", [slot["offset"] for slot in row["layout"]["param"] if slot.get("element_size")], param_offsets))
        if loads:
            section = code.split(f".section\t.text.{name},")[1].split(".section\t")[0]
            addresses = [int(address or "0", 16) for address in re.findall(r"LDS\S* \w+, \[(?:RZ|URZ|(0x\w+))\]", section)]
            predicted = [variables(row["layout"]["shared"])[variable] for variable in loads[name]]
            checks.append((f"{name} shared offsets", predicted, addresses[: len(predicted)]))
    layout = report["modules"][0]["layout"]
    checks += offset_checks(variables(layout["const"]), symbols)
    initialised = sections.get(".nv.global.init", [0])[0]  # The other section follows it in ptxres's layout.
    checks += offset_checks({name: at - initialised * (at >= initialised) for name, at in variables(layout["global"]).items()}, symbols)
    return len(blocks), [f"{what}: predicted {mine}, ptxas {theirs}" for what, mine, theirs in checks if mine != theirs]


def compare_seed(ptxres, ptxas, seed, arch, options=(), offsets=False):
    generator = Generator(seed)
    text = generator.module()
    shows_offsets = offsets and shutil.which("nvdisasm") and int(re.search(r"\d+", arch)[0]) < 90
    return compare(ptxres, ptxas, text, arch, options, generator.loads if shows_offsets else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptxres", default="build/ptxres")
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--arch", default="sm_75,sm_80,sm_90,sm_100,sm_120")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--option", action="append", default=[], help="for ptxas, as in --option=-g")
    parser.add_argument("--shared-offsets", action="store_true", help="disassemble too, which is slower")
    parser.add_argument("--write", type=Path, help="only write the modules into this folder")
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.count)
    if args.write:
        args.write.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (args.write / f"{seed}.ptx").write_text(Generator(seed).module())
        return 0
    jobs = [(args.ptxres, args.ptxas, seed, arch, args.option, args.shared_offsets) for seed in seeds for arch in args.arch.split(",")]
    kernels = wrong = rejected = 0
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for job, result in zip(jobs, pool.map(compare_seed, *zip(*jobs), chunksize=10)):
            rejected += result is None
            count, faults = result or (0, [])
            kernels += count
            wrong += bool(faults)
            for fault in faults[:3]:
                print(f"seed {job[2]} {job[3]} {fault}")
    print(f"{kernels} kernels in {len(jobs) - rejected} runs, {wrong} runs wrong; ptxas rejected {rejected}")
    return 0 if kernels and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())

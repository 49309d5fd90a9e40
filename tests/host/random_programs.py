"""Holds the launches that ptxres reads from random host programs to those that the programs make.

Each program is built at every level with each compiler, and run against mock_runtime.c. A launch of
a complete kernel must fit one of its sites, and no opt-in may pass the one that is reported.

Usage: PYTHONPATH=tests python tests/host/random_programs.py [--seeds 1-50] [--compiler g++]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from builds import CLANG, LEVELS, OLD_STUBS, Unit, host_sites, run
from harness import PTXRES

MOCK = Path(__file__).resolve().parent / "mock_runtime.c"

PRELUDE = """
using Kernel = void (*)(int);
extern "C" {
int choose(int);
void change_near(int*, int), remember(int*), change_remembered();
void launch_elsewhere(Kernel), launch_from(Kernel*);
void launch_seventh(long, long, long, long, long, long, Kernel);
}
#define APART __attribute__((noinline))
struct Pair { int first, second; };
struct Job { long padding[3]; Kernel kernel; };
Kernel hook;
int setting = 2;
APART void may_throw() { if (choose(3) == 0) throw 1; }
APART void set_to(int& number, int value) { if (value != 3) number = value; }
APART void run_job(Job job) { job.kernel<<<1, 9, 999>>>(0); }
APART Kernel one_of(Kernel first, Kernel second) { return choose(2) ? first : second; }
APART void launch_apart(Kernel kernel, int threads, int bytes) {
  kernel<<<1, threads, bytes>>>(0);
}
template <typename K> void launch_inline(K kernel, dim3 block, int bytes) {
  if (bytes > 4096)
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  kernel<<<1, block, bytes>>>(0);
}
"""

LOCALS = """
  int a = 1, b = 2, c = 3, table[4] = {4, 5, 6, 7}, *pointer = &c;
  Pair pair = {2, 4};
  dim3 shape(32, 2);
  int argument = 0;
  void* arguments[] = {&argument};
"""

OPT_IN = "cudaFuncAttributeMaxDynamicSharedMemorySize"


class Generator:
    """Writes functions that each mix launches of a few kernels with changes to their settings."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kernels = []
        self.declarations = []

    def pick(self, *makers):
        return self.random.choice(makers)()

    def small(self):
        return self.random.randint(1, 8)

    def variable(self):
        element = f"table[{self.random.randrange(4)}]"
        names = ["a", "a", "b", "b", "c", "pair.first", "pair.second", element, "*pointer"]
        return self.random.choice(names)

    def number(self):
        """An expression whose value is from 1 to 8."""
        return self.pick(
            *[self.small] * 6,
            *[self.variable] * 5,
            lambda: "setting",
            lambda: "(1 + choose(8))",
            lambda: "table[choose(4)]",
            lambda: f"(choose(2) ? {self.small()} : {self.variable()})",
            lambda: f"(1 + (({self.variable()} {self.random.choice('+-*|^')} {self.small()}) & 7))",
        )

    def block(self):
        return self.pick(
            lambda: f"32 * {self.number()}",
            lambda: f"dim3({self.number()}, {self.number()})",
            lambda: f"dim3(8, {self.small()}, {self.number()})",
            lambda: "shape",
        )

    def size(self):
        return self.pick(
            lambda: 0, lambda: f"1024 * {self.number()}", lambda: f"{self.number()} << 9"
        )

    def new_kernel(self):
        name = f"k{len(self.declarations)}"
        form = self.random.choice(["", "static ", "template <int> "])
        self.declarations.append(f"{form}__global__ void {name}(int) {{}}")
        return f"{name}<1>" if "template" in form else name

    def kernel(self):
        return self.random.choice(self.kernels)

    def configuration(self):
        return f"<<<{self.number()}, {self.block()}, {self.size()}>>>"

    def launch_with_attributes(self):
        return f"""{{
          cudaLaunchAttribute cluster;
          cluster.id = cudaLaunchAttributeClusterDimension;
          cluster.val.clusterDim.x = {self.number()};
          cluster.val.clusterDim.y = {self.small()};
          cluster.val.clusterDim.z = 1;
          cudaLaunchConfig_t config = {{}};
          config.blockDim = {self.block()};
          config.dynamicSmemBytes = {self.size()};
          config.attrs = &cluster;
          config.numAttrs = {self.random.choice(["0", "1", "1", "choose(2)"])};
          cudaLaunchKernelEx(&config, {self.kernel()}, 0);
        }}"""

    def launch_in_helper(self):
        """The helper names the kernel, and its callers give the rest."""
        directly = "Local::helper(2, 222);"
        by_pointer = "void (*volatile pointer)(int, int) = Local::helper; pointer(3, 333);"
        return f"""{{
          struct Local {{
            static APART void helper(int threads, int bytes) {{
              {self.kernel()}<<<1, threads, bytes>>>(0);
            }}
          }};
          Local::helper({self.number()}, {self.size()});
          {{ {self.random.choice([directly, directly, by_pointer])} }}
        }}"""

    def launch(self):
        kernel, other = self.kernel(), self.kernel()
        function = self.random.choice(["cudaLaunchKernel", "cudaLaunchCooperativeKernel"])
        start = f"{kernel}{self.configuration()}"
        return self.pick(
            *[lambda: f"{start}({self.number()});"] * 6,
            lambda: f"{start}(({other}{self.configuration()}(0), 1));",
            lambda: f"{start}((hook{self.configuration()}(0), 1));",
            lambda: f"{start}((may_throw(), 1));",
            lambda: f"{function}((void*){kernel}, 1, {self.block()}, arguments, {self.size()}, 0);",
            lambda: f"launch_apart({kernel}, {self.number()}, {self.size()});",
            lambda: f"launch_inline({kernel}, {self.block()}, {self.size()});",
            lambda: f"one_of({kernel}, {other}){self.configuration()}(0);",
            lambda: f"chosen{self.configuration()}(0);",
            lambda: f"[&] {{ {start}(0); }}();",
            self.launch_with_attributes,
            self.launch_in_helper,
        )

    def change(self):
        return self.pick(
            *[lambda: f"{self.variable()} = {self.number()};"] * 5,
            lambda: f"table[choose(4)] = {self.small()};",
            lambda: f"for (int& each : table) each = {self.number()};",
            lambda: f"pointer = &{self.variable()};",
            lambda: f"set_to({self.variable()}, {self.number()});",
            lambda: f"change_near(&{self.variable()}, 0);",
            lambda: "change_near(&table[3], -choose(4));",
            lambda: f"remember(&{self.variable()});",
            lambda: "change_remembered();",
            lambda: "may_throw();",
            lambda: f"setting = {self.small()};",
            lambda: f"shape.{self.random.choice('xyz')} = {self.number()};",
            lambda: f"chosen = {self.kernel()};",
            lambda: f"cudaFuncSetAttribute({self.kernel()}, {OPT_IN}, 8192 * {self.number()});",
            lambda: f"cudaOccupancyMaxActiveBlocksPerMultiprocessor(&b, {self.kernel()}, 32, 0);",
        )

    def escape(self):
        kernel, other = self.kernel(), self.kernel()
        return self.pick(
            lambda: f"hook = {kernel};",
            lambda: f"launch_elsewhere({kernel});",
            lambda: "launch_from(&chosen);",
            lambda: f"launch_seventh(1, 2, 3, 4, 5, 6, {kernel});",
            lambda: f"run_job({{{{1, 2, 3}}, {kernel}}});",
            lambda: f"{{ Kernel all[] = {{{kernel}, {other}}}; all[choose(2)]<<<1, 5, 55>>>(0); }}",
            lambda: (
                f"{{ static Kernel all[] = {{{kernel}, {other}}}; launch_from(all + choose(2)); }}"
            ),
        )

    def compound(self, depth):
        def inner():
            return self.statements(self.random.randint(1, 2), depth + 1)

        def case(number):
            return f"case {number}: {inner()} {self.random.choice(['break;', 'break;', ''])}\n"

        return self.pick(
            lambda: f"if (choose(2)) {{ {inner()} }} else {{ {inner()} }}",
            lambda: f"if ({self.variable()} == {self.small()}) {{ {inner()} }}",
            lambda: f"if (__builtin_expect(choose(3) == 0, 0)) {{ {inner()} }}",
            lambda: f"for (int i = 0, n = {self.number()}; i < n; ++i) {{ {inner()} }}",
            lambda: f"switch (choose(7)) {{ {''.join(case(number) for number in range(6))} }}",
            lambda: f"try {{ {inner()} may_throw(); {inner()} }} catch (int) {{ {inner()} }}",
        )

    def statements(self, count, depth=0):
        makers = [self.launch, self.change, self.escape, lambda: self.compound(depth)]
        weights = [8, 12, 1, [8, 1, 0][depth]]
        return "\n".join(maker() for maker in self.random.choices(makers, weights, k=count))

    def function(self, name):
        self.kernels = [self.new_kernel() for _ in range(4)]
        body = self.statements(self.random.randint(3, 7))
        return f"APART void {name}() {{{LOCALS}  Kernel chosen = {self.kernel()};\n{body}\n}}"

    def program(self, function_count):
        names = [f"function{number}" for number in range(function_count)]
        first_hook = self.new_kernel()
        functions = [self.function(name) for name in names]
        calls = "".join(
            f"remember(nullptr); try {{ {name}(); }} catch (int) {{}}\n" for name in names
        )
        main = f"int main() {{ hook = {first_hook}; for (int i = 0; i < 60; ++i) {{\n{calls}}} }}"
        return "\n".join([*self.declarations, PRELUDE, *functions, main, ""])


def fits(site, extents, size, cluster):
    block = site["block"] and [int(extent) for extent in f"{site['block']}x1x1".split("x")[:3]]
    return (
        block in (None, extents)
        and site["dynamic_shared_bytes"] in (None, size)
        and site["cluster"] in (None, cluster)
    )


def check(file, record, counts):
    """The lines of the mock's record that the report on this file contradicts."""
    printed = subprocess.run([PTXRES, "--json", file], capture_output=True, check=False).stdout
    rows = {row["name"]: row for row in json.loads(printed)["kernels"]}
    faults = []
    for line in sorted(set(record.splitlines())):
        event, name, *words = line.split()
        figures = [int(word) for word in words]
        claims = rows[name]["host_launches"]
        counts[event] += 1
        if event == "opt_in":
            if claims["opt_in_bytes"] is not None and claims["opt_in_bytes"] < figures[0]:
                faults.append(line)
        elif claims["complete"]:
            sites = host_sites(rows[name])
            fitting = [site for site in sites if fits(site, figures[:3], *figures[3:])]
            counts["complete"] += 1
            counts["constant"] += any(site["dynamic_shared_bytes"] is not None for site in fitting)
            if not fitting:
                faults.append(line)
    return faults


def try_program(seed, compiler, folder, function_count=12):
    """Returns the faults, and counts of the distinct launches that were checked."""
    options = random.Random(f"{seed} {compiler}")
    stream = options.choice(["legacy", "per-thread"])
    source = Generator(seed).program(function_count)
    unit = Unit(folder, source, compiler, ["-default-stream", stream])
    run("gcc", "-w", "-shared", "-fPIC", MOCK, "-o", "libmock.so", folder=folder)
    run("gcc", "-w", "-c", "-fPIC", MOCK, "-o", "mock.o", folder=folder)
    faults, counts = [], Counter()
    for level in LEVELS:
        placement, link = options.choice(
            [("-fPIE", "-pie"), ("-fPIC", "-pie"), ("-fno-pie", "-no-pie")]
        )
        extras = [OLD_STUBS, "-fno-plt", "-fstack-protector-all", "-fcf-protection", "-mavx"]
        flags = [level, placement, *(extra for extra in extras if options.random() < 0.3)]
        mock = options.choice(["mock.o", "./libmock.so"])
        built = unit.compile(*flags, output=f"unit{level}.o")
        program = unit.folder / f"program{level}"
        run(compiler, link, built, mock, "-o", program, folder=folder)
        record = run(program, folder=folder)
        # Only NVIDIA's own static runtime can be told without symbols. That program is not run.
        with_runtime = ["-Xcompiler", link, built, "-lcudart_static", "-L.", "-lmock"]
        real = unit.strip(unit.link(*with_runtime, output=f"real{level}"))
        for file in (built, real, program if mock == "mock.o" else unit.strip(program)):
            where = f"seed {seed}, {compiler} {' '.join(flags)}, {file.name}"
            faults += [f"{where}: {line}" for line in check(file, record, counts)]
    return faults, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", default="1-20", help="one seed, or FIRST-LAST")
    parser.add_argument("--compiler", action="append", help=f"by default g++ and {CLANG}")
    parser.add_argument("--functions", type=int, default=24, help="in each program")
    parser.add_argument("--keep", type=Path, help="a folder to leave the programs in")
    arguments = parser.parse_args()
    first, _, last = arguments.seeds.partition("-")
    total = Counter()
    for seed in range(int(first), int(last or first) + 1):
        for compiler in arguments.compiler or ["g++", CLANG]:
            with tempfile.TemporaryDirectory() as scratch:
                folder = (arguments.keep or Path(scratch)).resolve() / f"{seed}-{compiler}"
                faults, counts = try_program(seed, compiler, folder, arguments.functions)
            total.update(counts, faults=len(faults))
            print(*faults, f"seed {seed}, {compiler}: {dict(counts)}", sep="\n", flush=True)
    print(f"in all: {dict(total)}")
    sys.exit(1 if total["faults"] else 0)


if __name__ == "__main__":
    main()

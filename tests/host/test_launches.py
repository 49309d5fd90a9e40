"""Each kind of launch that is read from host code. Every expected figure is in the source here."""

import re
import shutil
import tempfile
from pathlib import Path

from builds import CLANG, OLD_STUBS, Unit, host_sites, run
from harness import Case, main, needs

PRELUDE = """
#define KERNEL(name) __global__ void name(int) {}
#define APART __attribute__((noinline))
constexpr auto opt_in = cudaFuncAttributeMaxDynamicSharedMemorySize;
"""

PROGRAM = """
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

KERNEL(plain) KERNEL(fixed) KERNEL(large) KERNEL(sized) KERNEL(twice) KERNEL(setting)
KERNEL(direct) KERNEL(together) KERNEL(paired) KERNEL(outer) KERNEL(inner) KERNEL(wrapped)
KERNEL(kept) KERNEL(listed) KERNEL(graphed) KERNEL(unused) KERNEL(switched) KERNEL(caught)
KERNEL(scanned) KERNEL(jumped) KERNEL(carved) KERNEL(asks_device) KERNEL(unread) KERNEL(queried)
template <int> KERNEL(generic)

void (*hook)(int);
void (*table[])(int) = {listed, nullptr};
int setting_bytes = 2048;
std::jmp_buf restart;

APART void run_setting() { setting<<<1, 32, setting_bytes>>>(0); }

APART void run_twice(int n) {
  for (int i = 0; i < n; ++i) twice<<<1, 64, 8192>>>(i);
  if (n > 1) twice<<<2, 512, 32768>>>(n);
}

APART void run_paired(int n) {
  cudaLaunchAttribute cluster;
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim.x = 2;
  cluster.val.clusterDim.y = 2;
  cluster.val.clusterDim.z = 1;
  cudaLaunchConfig_t config = {};
  config.blockDim = dim3(384);
  config.dynamicSmemBytes = 12288;
  config.attrs = &cluster;
  config.numAttrs = 1;
  cudaLaunchKernelEx(&config, paired, n);
}

APART void run_unread(cudaLaunchAttribute* attributes) {
  const cudaLaunchConfig_t config = {dim3(1), dim3(32), 65536, nullptr, attributes, 1};
  cudaLaunchKernelExC(&config, (const void*)unread, nullptr);
}

APART void run_switched(int n) {
  switch (n) {
  case 0: std::puts("none"); break;
  case 1: std::putchar('1');
  case 2: std::fflush(stdout); break;
  case 3: switched<<<1, 32, 300>>>(n); break;
  case 4: std::perror("four"); break;
  case 5: std::srand(5); break;
  }
}

APART void may_throw(int n) { if (n > 2) throw n; }

APART void run_caught(int n) {
  try { may_throw(n); } catch (int) { caught<<<1, 32, 700>>>(n); }
}

APART void run_scanned(const char* text) {
  int bytes = 64;
  std::sscanf(text, "%d", &bytes);
  scanned<<<1, 32, bytes>>>(0);
}

APART void run_jumped() {
  volatile int bytes = 16;
  if (setjmp(restart)) { jumped<<<1, 32, bytes>>>(0); return; }
  bytes = 4000;
  std::longjmp(restart, 1);
}

APART void run_wrapped(void (*kernel)(int)) {
  if (setting_bytes) kernel<<<1, 160, 640>>>(0);
}

APART void run_graphed() {
  cudaKernelNodeParams node = {(void*)graphed};
  cudaGraphAddKernelNode(nullptr, nullptr, nullptr, 0, &node);
  graphed<<<1, 32, 8>>>(0);
}

APART void run_opt_ins() {
  cudaFuncSetAttribute(carved, cudaFuncAttributePreferredSharedMemoryCarveout, 100);
  carved<<<1, 128, 65536>>>(0);
  int room = 0;
  cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  cudaFuncSetAttribute(asks_device, opt_in, room);
  asks_device<<<1, 128, 65536>>>(0);
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, queried);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&room, queried, 256, 0);
  queried<<<room, 256, 24>>>(0);
}

int main(int argc, char** argv) {
  plain<<<argc, 192>>>(argc);
  fixed<<<argc, 128, 4096>>>(argc);
  generic<3><<<argc, 48, 96>>>(argc);
  cudaFuncSetAttribute(large, opt_in, 60000);
  cudaFuncSetAttribute(large, opt_in, 100 * 1024);
  large<<<argc, dim3(32, 8), 96 * 1024>>>(argc);
  sized<<<1, 64, argc * 1024>>>(argc);
  outer<<<1, 32, 100>>>((inner<<<1, 64, 200>>>(0), 1));
  kept<<<1, 32, 1024>>>(0);
  hook = kept;
  listed<<<1, 32, 16>>>(0);
  table[argc]<<<1, 32, 40000>>>(0);
  if (argc > 1) setting_bytes = 30000;
  void* arguments[] = {&argc};
  cudaLaunchKernel((const void*)direct, dim3(2), dim3(8, 4, 2), arguments, 6000, 0);
  cudaLaunchCooperativeKernel((const void*)together, dim3(2), dim3(96), arguments, 3000, 0);
  run_setting(), run_twice(argc), run_paired(argc), run_unread((cudaLaunchAttribute*)argv);
  run_switched(argc), run_caught(argc), run_scanned(*argv), run_jumped();
  run_wrapped(wrapped), run_graphed(), run_opt_ins();
}
"""

# The block and the dynamic size of each site, for the kernels whose sites are all known.
PROVEN = {
    "plain": {("192", 0)},
    "fixed": {("128", 4096)},
    "generic": {("48", 96)},
    "large": {("32x8", 98304)},
    "sized": {("64", None)},
    "twice": {("64", 8192), ("512", 32768)},
    "setting": {("32", None)},
    "scanned": {("32", None)},
    "direct": {("8x4x2", 6000)},
    "together": {("96", 3000)},
    "paired": {("384", 12288)},
    "outer": {("32", 100)},
    "inner": {("64", 200)},
    "wrapped": {("160", 640)},
    "switched": {("32", 300)},
    "caught": {("32", 700)},
    "carved": {("128", 65536)},
    "asks_device": {("128", 65536)},
    "unread": {("32", 65536)},
    "queried": {("256", 24)},
}
# The same for those that can be launched in other ways too.
OPEN = {"kept": {("32", 1024)}, "listed": {("32", 16)}, "graphed": {("32", 8)}, "unused": set()}
OPT_INS = {
    "fixed": 0,
    "carved": 0,
    "large": 102400,
    "asks_device": None,
    "unread": None,
    "kept": None,
}

LIBRARY = """
__attribute__((visibility("default"))) KERNEL(offered)
__attribute__((visibility("hidden"))) KERNEL(hidden)
static KERNEL(local)

extern "C" void run(int n, cudaStream_t stream) {
  offered<<<n, 64, 1024, stream>>>(n);
  hidden<<<n, 128, 2048, stream>>>(n);
  local<<<n, 256, 3072, stream>>>(n);
}
"""

NESTED = """
KERNEL(child)
__global__ void parent(int n) { child<<<1, 32, 30000>>>(n); }
int main() { child<<<1, 32, 128>>>(0); parent<<<1, 1>>>(0); }
"""


def plain_name(mangled):
    match = re.search(r"_ZL?(\d+)(\w+)", mangled)
    return match[2][: int(match[1])] if match else mangled


def launches(row):
    return {(site["block"], site["dynamic_shared_bytes"]) for site in host_sites(row)}


def is_complete(row):
    return bool((row.get("host_launches") or {}).get("complete"))


class HostCase(Case):
    def kernels(self, file):
        rows = self.report(file, code=None)["kernels"]
        return {plain_name(row["name"]): row for row in rows}

    def assert_reads_the_program(self, file):
        rows = self.kernels(file)
        complete = {name: launches(row) for name, row in rows.items() if is_complete(row)}
        self.assertEqual(complete, PROVEN)
        self.assertEqual({name: launches(rows[name]) for name in OPEN}, OPEN)
        opt_ins = {name: rows[name]["host_launches"]["opt_in_bytes"] for name in OPT_INS}
        self.assertEqual(opt_ins, OPT_INS)
        self.assertEqual([site["cluster"] for site in host_sites(rows["paired"])], [4])
        return rows


@needs("nvcc", "g++", "strip", "objcopy", "nm")
class Programs(HostCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(prefix="ptxres-test-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        cls.unit = Unit(folder, PRELUDE + PROGRAM)
        cls.optimised = cls.unit.compile("-O2", output="optimised.o")
        cls.program = cls.unit.link(cls.optimised, output="optimised")

    def test_each_level(self):
        for level in ["-O0", "-O1", "-O3", "-Os"]:
            with self.subTest(level):
                self.assert_reads_the_program(self.unit.link(self.unit.compile(level)))

    def test_a_site_names_its_function_and_lies_in_it(self):
        sites = host_sites(self.assert_reads_the_program(self.program)["twice"])
        symbols = run("nm", "-S", self.program, folder=self.dir)
        start, size = re.search(r"(\w+) (\w+) T _Z9run_twicei\n", symbols).groups()
        for site in sites:
            self.assertIn("run_twice", site["site"]["function"])
            offset = int(str(site["site"]["address"]), 0) - int(start, 16)
            self.assertIn(offset, range(int(size, 16)))

    def test_a_stripped_static_runtime(self):
        rows = self.assert_reads_the_program(self.unit.strip(self.program))
        self.assertEqual([site["site"]["function"] for site in host_sites(rows["fixed"])], [None])

    def test_fixed_addresses(self):
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                built = self.unit.compile(level, "-fno-pie")
                program = self.unit.link(built, "-Xcompiler", "-no-pie")
                self.assert_reads_the_program(self.unit.strip(program))

    def test_old_stubs_the_per_thread_stream_and_the_shared_runtime(self):
        unit = Unit(self.dir, PRELUDE + PROGRAM, nvcc_options=["-default-stream", "per-thread"])
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                built = unit.compile(level, OLD_STUBS)
                self.assert_reads_the_program(unit.link(built, "-cudart", "shared"))

    def test_nothing_is_complete_without_the_bounds_of_functions(self):
        sections = ["-R", ".eh_frame", "-R", ".eh_frame_hdr"]
        run("objcopy", *sections, self.unit.strip(self.program), "bare", folder=self.dir)
        self.assertEqual(
            [name for name, row in self.kernels("bare").items() if is_complete(row)], []
        )

    def test_nothing_is_complete_on_another_machine(self):
        content = bytearray(self.program.read_bytes())
        content[18] = 183  # The header's number for AArch64.
        rows = self.kernels(self.write("other", bytes(content)))
        self.assertEqual([name for name, row in rows.items() if is_complete(row)], [])


@needs("nvcc", CLANG, "strip")
class Clang(HostCase):
    def test_with_and_without_optimisation(self):
        unit = Unit(self.dir, PRELUDE + PROGRAM, CLANG)
        for level in ["-O0", "-O2", "-Os"]:
            with self.subTest(level):
                self.assert_reads_the_program(unit.strip(unit.link(unit.compile(level))))


@needs("nvcc", "g++", "strip")
class OtherLaunchers(HostCase):
    def test_other_files_can_launch_what_they_can_name(self):
        unit = Unit(self.dir, PRELUDE + LIBRARY)
        built = unit.compile("-O2", "-fPIC")
        library = unit.strip(unit.link("-shared", "-cudart", "shared", built, output="library.so"))
        expected = {"offered": {("64", 1024)}, "hidden": {("128", 2048)}, "local": {("256", 3072)}}
        for file, complete in [(library, {"hidden", "local"}), (built, {"local"})]:
            with self.subTest(file.name):
                rows = self.kernels(file)
                self.assertEqual({name: launches(row) for name, row in rows.items()}, expected)
                self.assertEqual({name for name, row in rows.items() if is_complete(row)}, complete)

    def test_the_device_can_launch(self):
        self.write("nested.cu", PRELUDE + NESTED)
        code = ["-gencode", "arch=compute_80,code=sm_80"]
        self.run_tool("nvcc", *code, "-rdc=true", "nested.cu", "-lcudadevrt", "-o", "nested")
        rows = self.kernels("nested")
        self.assertEqual(launches(rows["child"]), {("32", 128)})
        self.assertFalse(is_complete(rows["child"]))
        self.assertTrue(is_complete(rows["parent"]))


if __name__ == "__main__":
    main()

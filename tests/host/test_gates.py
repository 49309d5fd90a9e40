"""What budgets, baselines and the other commands make of a program's own launches."""

from harness import Case, main, needs

PROGRAM = """
extern __shared__ float s[];
#define KERNEL(name) __global__ void name(float* p, int n) { s[threadIdx.x] = *p; *p = s[n]; }
KERNEL(fixed) KERNEL(sized) KERNEL(forgot) KERNEL(enough)
static KERNEL(local)
int main(int argc, char**) {
  fixed<<<1, 128, BYTES>>>(nullptr, 0);
  local<<<1, 64, 2048>>>(nullptr, 0);
  sized<<<1, 64, argc * 1024>>>(nullptr, 0);
  forgot<<<1, 128, 65536>>>(nullptr, 0);
  cudaFuncSetAttribute(enough, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  enough<<<1, 128, 65536>>>(nullptr, 0);
}
"""


@needs("nvcc")
class Gates(Case):
    def build(self, size=4096):
        self.write("app.cu", PROGRAM)
        self.run_tool("nvcc", "-arch=sm_80", f"-DBYTES={size}", "app.cu", "-o", "app")
        return "app"

    def test_budgets_by_every_route(self):
        self.build()
        self.ptxres("app", "--json", "-o", "saved.json", code=1)
        self.ptxres("app", "--write-baseline", "b.json", code=1)
        for route in ("app", "saved.json", "b.json"):
            with self.subTest(route):
                fixed = route, "--kernel", "fixed"
                self.ptxres(*fixed, "--max-smem", 4096, "--min-occupancy", "100%")
                self.ptxres(*fixed, "--max-smem", 4095, code=1)
                self.ptxres(route, "--kernel", "sized", "--max-smem", "8K", code=2)
                self.ptxres(route, "--kernel", "sized", "--max-smem", "8K", "--dynamic-smem", "8K")
                found = self.finding(self.report(route, code=1), "missing-opt-in")
                self.assertEqual((found["value"], found["limit"]), (65536, 48 * 1024))
                self.assertIn("cudaFuncSetAttribute(forgot,", found["message"])
        self.ptxres("app", "--no-infer", "--kernel", "fixed", "--max-smem", 4096, code=2)
        explained = self.ptxres("explain", "app", "--kernel", "fixed").stdout
        self.assertIn("<<<?, 128, 4096>>> by main", explained)

    def test_a_launch_that_grows_is_a_regression(self):
        self.ptxres(self.build(), "--kernel", "fixed", "--write-baseline", "b.json")
        check = "app", "--kernel", "fixed", "--baseline", "b.json"
        self.ptxres(*check)
        self.build(32768)
        found = self.finding(self.report(*check, code=1), "regression")
        self.assertEqual((found["limit"], found["value"]), (4096, 32768))

    def test_a_size_that_stops_being_a_constant_is_open(self):
        def compile_with(size):
            self.write("app.cu", PROGRAM)
            self.run_tool("nvcc", "-c", "-arch=sm_80", f"-DBYTES={size}", "app.cu")
            return "app.o", "--kernel", "fixed"

        self.ptxres(*compile_with(4096), "--write-baseline", "b.json")
        report = self.report(*compile_with("32768+argc"), "--baseline", "b.json", code=2)
        self.assertEqual(self.finding(report, "lower-bound")["limit"], 4096)

    def test_a_helpers_arguments_come_from_its_callers(self):
        source = """
        extern __shared__ float s[];
        __global__ void passed(float* p) { s[threadIdx.x] = *p; *p = s[threadIdx.x ^ 1]; }
        __global__ void kept(float* p) { s[threadIdx.x] = *p; *p = s[threadIdx.x ^ 1]; }
        static void inner(int threads, size_t bytes) { passed<<<1, threads, bytes>>>(nullptr); }
        static void outer(int threads) { inner(threads, threads * 64); }
        static void by_pointer(size_t bytes) { kept<<<1, 32, bytes>>>(nullptr); }
        void (*volatile pointer)(size_t) = by_pointer;
        int main() { inner(64, 1024); outer(256); by_pointer(512); pointer(40000); }
        """
        self.run_tool("nvcc", "-arch=sm_80", self.write("app.cu", source), "-o", "app")

        def launches(name):
            (row,) = self.report("app", "--kernel", name)["kernels"]
            return {(one["block"], one["dynamic_shared_bytes"]) for one in row["recorded_launches"]}

        self.assertEqual(launches("passed"), {("64", 1024), ("256", 256 * 64)})
        self.assertEqual(launches("kept"), {("32", None)})

    def test_tune_and_gpus_follow_every_launch(self):
        source = """
        extern __shared__ float s[];
        __global__ void two(float* p) { *p = 1; }
        __global__ void forgot(float* p, int n) { *p = s[n]; }
        int main(int argc, char**) {
          two<<<1, 32>>>(nullptr); two<<<1, 512>>>(nullptr); two<<<1, argc>>>(nullptr);
          forgot<<<1, 32, 65536>>>(nullptr, 0);
        }
        """
        self.run_tool("nvcc", "-arch=sm_80", self.write("app.cu", source), "-o", "app")
        advice = self.ptxres("tune", "app", "--kernel", "two").stdout
        self.assertIn("would stop one of over 512 threads", " ".join(advice.split()))
        self.finding(self.report("gpus", "app", "--arch", "a100", code=1), "missing-opt-in")

    def test_a_program_that_chooses_by_the_gpu_is_no_failure(self):
        source = """
        extern __shared__ float s[];
        __global__ void __launch_bounds__(128) tuned(float* p) { *p = 1; }
        __global__ void roomy(float* p, int n) { s[threadIdx.x] = *p; *p = s[n]; }
        int main(int major, char**) {
          if (major > 8) tuned<<<1, 256>>>(nullptr); else tuned<<<1, 128>>>(nullptr);
          cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 131072);
          if (major > 8) roomy<<<1, 128, 131072>>>(nullptr, 0);
        }
        """
        targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (86, 90)]
        self.run_tool("nvcc", *targets, self.write("app.cu", source), "-o", "app")
        # sm_86 gives a block 99 KiB, and sm_90 gives it 227.
        found = self.finding(self.report("app", "--max-regs", 64), "launch")
        self.assertEqual((found["severity"], found["value"]), ("warning", 131072))
        self.finding(self.report("app", "--arch", "rtx3090", code=1), "launch")

    def test_a_source_file_answers_as_its_object_would(self):
        self.write("app.cu", "#define BYTES 4096\n" + PROGRAM)
        rows = self.report("app.cu", "--arch", "80")["kernels"]
        by_name = {row["demangled"].split("(")[0]: row for row in rows}
        # Before the link, another object can launch any kernel but the static one.
        complete = [name for name, row in by_name.items() if row["host_launches"]["complete"]]
        self.assertEqual(complete, ["local"])
        self.assertEqual(by_name["fixed"]["recorded_launches"][0]["dynamic_shared_bytes"], 4096)


if __name__ == "__main__":
    main()

"""One CUDA project, built in two folders for different architectures."""

from concurrent.futures import ThreadPoolExecutor

from harness import Case, main, needs

FIRST = """
#include <cub/block/block_reduce.cuh>
#include <cub/util_device.cuh>
namespace {
struct Hidden { int value; };
__global__ void anonymous(Hidden* out) { __shared__ int bins[BINS]; bins[out->value] = 1; __syncthreads(); out->value = bins[threadIdx.x]; }
}
static __global__ void twin(int* out) { __shared__ int first[10]; first[*out] = 1; __syncthreads(); *out = first[threadIdx.x]; }
template <typename F> __global__ void apply(F f, int* out) { *out = f(*out); }
template <typename Reduce> __global__ void total(int* out) { __shared__ typename Reduce::TempStorage room; *out = Reduce(room).Sum(*out); }
static void with_lambda(int* out) { apply<<<1, 1>>>([] __device__(int x) { return x + 1; }, out); }
void launch_first(int* out) {
  anonymous<<<1, 1>>>(nullptr);
  twin<<<1, 1>>>(out);
  total<cub::BlockReduce<int, 128>><<<1, 128>>>(out);
  with_lambda(out);
}
"""
SECOND = """
static __global__ void twin(int* out) { __shared__ int second[20]; second[*out] = 1; __syncthreads(); *out = second[threadIdx.x]; }
void launch_second(int* out) { twin<<<1, 1>>>(out); }
"""


@needs("nvcc")
class StableIdentity(Case):
    def build(self, folder, archs, bins=64):
        targets = [f"-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]" for arch in archs]
        for name, source in (("first", FIRST), ("second", SECOND)):
            self.write(f"{folder}/{name}.cu", source)
            self.run_tool("nvcc", "-c", "--extended-lambda", f"-DBINS={bins}", *targets, self.dir / folder / f"{name}.cu", cwd=self.dir / folder)
        return self.report(folder)["kernels"]

    def test_a_baseline_moves_between_checkouts(self):
        with ThreadPoolExecutor(2) as pool:
            one, two, _ = pool.map(lambda plan: self.build(*plan), [("one", [80]), ("other/two", [80, 90]), ("grown", [80], 65)])
        common = [row for row in two if row["arch"] == "sm_80"]
        self.assertNotEqual({row["name"] for row in one}, {row["name"] for row in common})
        self.assertEqual({row["id"] for row in one}, {row["id"] for row in common})
        self.assertEqual(len({row["id"] for row in one}), len(one))
        self.assertGreaterEqual(len(one), 5)

        self.ptxres(".", "--write-baseline", "../base.json", cwd=self.dir / "one")
        self.ptxres(".", "--arch", "80", "--write-baseline", "../../again.json", cwd=self.dir / "other/two")
        self.assertEqual((self.dir / "base.json").read_text(), (self.dir / "again.json").read_text())
        self.assertEqual([finding["rule"] for finding in self.report("other/two", "--baseline", "base.json", "--allow", "new-kernel")["findings"]], [])
        diff = self.report("diff", "base.json", "other/two")
        self.assertEqual((diff["unchanged"], diff["changed"], diff["removed"]), (len(one), [], []))

        regression = self.finding(self.report("grown", "--baseline", "base.json", code=1), "regression")
        self.assertIn("+4 shared: `bins` grew from 256 to 260", regression["message"])


if __name__ == "__main__":
    main()

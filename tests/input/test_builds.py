"""CUDA sources, compile databases and build folders."""

import json
import shutil

from harness import SAMPLES, Case, main, needs

METRICS = ("registers", "shared_bytes", "stack_bytes")


def figures(report, provisional=False):
    return {(row["arch"], row["name"]): [row["usage"][key] for key in METRICS] for row in report["kernels"] if row["provisional"] == provisional}


@needs("nvcc", "cmake")
class Builds(Case):
    def test_the_sample_project_agrees_from_every_side(self):
        shutil.copytree(SAMPLES / "project", self.dir / "my project")
        self.run_tool("cmake", "-S", "my project", "-B", "build")
        self.write("build.log", self.run_tool("sh", "-c", "cmake --build build 2>&1").stdout)
        files = sorted(self.dir.rglob("*"))

        binaries = figures(self.report("build/particles", "build/libhistogram.so"))
        self.assertEqual(len(binaries), 4)
        # step's own 128 floats, and the 256 of the function that the link brings in.
        self.assertEqual({binaries[arch, "_Z4stepPff"][1] for arch in ("sm_80", "sm_90")}, {(128 + 256) * 4})
        self.assertEqual(figures(self.report("build.log")), binaries)

        database = self.report("build/compile_commands.json", "--no-cache")
        self.assertEqual(figures(database), {key: value for key, value in binaries.items() if "histogram" in key[1]})
        objects = self.report("build/CMakeFiles/particles.dir/step.cu.o", "--max-smem", "1K", "--dynamic-smem", "0", code=2)
        self.assertEqual(figures(database, provisional=True), figures(objects, provisional=True))
        self.assertEqual({finding["rule"] for finding in objects["findings"]}, {"lower-bound"})
        self.assertEqual(sorted(self.dir.rglob("*")), files)

        folder = self.report("build")
        self.assertEqual((figures(folder), figures(folder, provisional=True)), (binaries, {}))

    def test_a_source_file_takes_flags_after_dashes(self):
        self.write("K 1.CU", "__global__ void k(int* p) { __shared__ int s[N]; s[*p] = 1; __syncthreads(); *p = s[threadIdx.x]; }")
        rows = self.report("K 1.CU", "--arch", "80,90", "--", "-DN=1000")["kernels"]
        self.assertEqual([(row["arch"], row["predicted"]["shared_bytes"], row["measured"]["shared_bytes"]) for row in rows], [("sm_80", 4000, 4000), ("sm_90", 4000, 4000)])
        self.assertRegex(self.ptxres("K 1.CU", code=2).stderr, r'K 1.CU:1: error: .*"N" is undefined')
        self.assertIn("--static starts no program", self.ptxres("K 1.CU", "--static", code=2).stderr)

    def test_only_nvcc_runs_and_only_for_a_named_database(self):
        self.write("tree/k.cu", "__global__ void k() {}")

        def database(*arguments):
            return self.write("tree/compile_commands.json", json.dumps([{"directory": str(self.dir / "tree"), "file": "k.cu", "arguments": [*arguments, "k.cu"]}]))

        self.finding(self.report(database(self.script("other", f"touch {self.dir}/ran")), code=2), "not-measurable")
        database(self.script("nvcc", f"touch {self.dir}/ran"))
        self.ptxres("tree", code=2)
        for flags in ([f"-DX=$(touch {self.dir}/ran)"], ["-Xcompiler", f";touch {self.dir}/ran;"]):
            self.assertIn("to a shell", self.ptxres(database("nvcc", *flags), code=2).stderr)
        self.assertFalse((self.dir / "ran").exists())


if __name__ == "__main__":
    main()

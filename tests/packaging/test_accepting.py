"""A project keeps its baseline with the CMake function alone."""

from pathlib import Path

from harness import PTXRES, Case, main, needs

PROJECT = """cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(user LANGUAGES CUDA)
find_package(ptxres REQUIRED)
add_library(kernels OBJECT k.cu)
ptxres_add_check(TARGET kernels BASELINE kernels.json CONFIGURATIONS Release FAIL_BUILD
                 OPTIONS --tolerance registers=2)
"""
KERNEL = (
    "__global__ void k(int* p) { __shared__ int s[%d]; s[*p] = 1; __syncthreads(); *p = s[1]; }"
)


@needs("cmake", "nvcc")
class Accepting(Case):
    def build(self, *arguments, succeeds=True):
        done = self.run_tool("cmake", "--build", "out", *arguments, code=None)
        self.assertEqual(done.returncode == 0, succeeds, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def configure(self, kind):
        prefix = f"-DCMAKE_PREFIX_PATH={self.dir / 'prefix'}"
        self.run_tool("cmake", "-S", "user", "-B", "out", prefix, f"-DCMAKE_BUILD_TYPE={kind}")

    def test_the_routine(self):
        self.run_tool("cmake", "--install", Path(PTXRES).parent, "--prefix", "prefix")
        self.write("user/CMakeLists.txt", PROJECT)
        self.write("user/k.cu", KERNEL % 100)
        self.configure("Release")
        self.assertIn("ptxres-accept", self.build(succeeds=False))
        self.build("--target", "ptxres-accept")
        self.build()

        self.write("user/k.cu", KERNEL % 200)
        self.assertIn("from 400 to 800", self.build(succeeds=False))
        self.configure("Debug")
        self.build()
        self.configure("Release")
        self.build("--target", "ptxres-accept")
        self.build()


if __name__ == "__main__":
    main()

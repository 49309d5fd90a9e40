"""The Python module, as installed from a wheel. tests/packaging/release.py runs this in each new environment."""

import collections
import os
import sys
import tempfile
import types

import ptxres
from harness import HEADER, Case, kernel, log_block, main

PTX = HEADER + kernel(shared=4000)


def triton_kernel(num_warps, shared):
    metadata = collections.namedtuple("KernelMetadata", "num_warps shared target")(num_warps, shared, object())
    return types.SimpleNamespace(asm={"ptx": HEADER + ".extern .shared .b8 pool[];\n" + kernel(body="st.shared.u8 [pool], 1;")}, metadata=metadata)


class Module(Case):
    def test_paths_and_text(self):
        path = self.dir / self.write("my dépôt.ptx", PTX)
        for item in (path, str(path), PTX, PTX.encode(), bytearray(PTX.encode()), log_block(shared=4000)):
            self.assertEqual(ptxres.report(item, static=True)["kernels"][0]["usage"]["shared_bytes"], 4000)
        self.assertEqual(ptxres.report(PTX, static=True), ptxres.report(PTX, static=True, max_smem=None, no_infer=False, nvcc_flags=None))
        self.assertEqual(ptxres.report(PTX, static=True, block=(16, 4)), ptxres.report(PTX, static=True, block="16x4"))
        self.assertEqual([row["arch"] for row in ptxres.report(PTX, static=True, arch=[80, "sm_90"])["kernels"]], ["sm_80", "sm_90"])

    def test_a_failed_check(self):
        ptxres.check(PTX, max_smem=4000)
        with self.assertRaisesRegex(AssertionError, "over the budget of 3072"):
            ptxres.check(PTX, max_smem="3K")
        self.assertIn("budget", [finding["rule"] for finding in ptxres.report(PTX, max_smem="3K")["findings"]])

    def test_no_answer(self):
        for inputs, options, message in (
            (["missing.ptx"], {}, "cannot open"),
            ([PTX], {"max_smen": 1}, "did you mean '--max-smem'"),
            (["doctor"], {}, "cannot open"),
        ):
            with self.assertRaisesRegex(ptxres.Error, message):
                ptxres.report(*inputs, **options)
        with self.assertRaises(TypeError):
            ptxres.report(object())

    def test_a_triton_kernel_brings_its_launch(self):
        with self.assertRaisesRegex(ptxres.CheckFailed, "65536"):
            ptxres.check(triton_kernel(4, 65536), max_smem="48K")

    def test_each_triton_kernel_must_launch(self):
        with self.assertRaisesRegex(ptxres.CheckFailed, "cannot launch"):
            ptxres.check(triton_kernel(4, 1024), triton_kernel(8, 200000))

    def test_an_option_without_its_value_takes_no_input(self):
        paths = [self.dir / self.write(name, PTX) for name in ("a.ptx", "b.ptx")]
        with self.assertRaisesRegex(ptxres.Error, "needs a value"):
            ptxres.report(*paths, write_baseline=True)
        self.assertEqual(paths[0].read_text(), PTX)

    def test_a_baseline_of_text_is_the_same_each_time(self):
        paths = [self.dir / name for name in ("first.json", "second.json")]
        self.addCleanup(os.chdir, os.getcwd())
        # The module's own files lie inside the first folder, and outside the second.
        for path, folder in zip(paths, (tempfile.gettempdir(), self.dir)):
            os.chdir(folder)
            ptxres.check(PTX, static=True, write_baseline=path)
        self.assertEqual(paths[0].read_text(), paths[1].read_text())
        with self.assertRaisesRegex(ptxres.CheckFailed, "4100"):
            ptxres.check(HEADER + kernel(shared=4100), static=True, baseline=paths[0])

    def test_a_numba_kernel_has_each_signature(self):
        compiled = types.SimpleNamespace(inspect_asm=lambda: {"f4": HEADER + kernel("a"), "f8": HEADER + kernel("b")})
        self.assertEqual([row["name"] for row in ptxres.report(compiled, static=True)["kernels"]], ["a", "b"])
        with self.assertRaisesRegex(ValueError, "not been compiled"):
            ptxres.report(types.SimpleNamespace(inspect_asm=dict))

    def test_a_cupy_kernel_is_compiled_with_its_options(self):
        compiler = types.SimpleNamespace(compile_using_nvrtc=lambda code, options, name_expressions: ((HEADER + kernel(code, int(options[0]))).encode(), {}))
        sys.modules.update({"cupy._core.core": types.SimpleNamespace(assemble_cupy_compiler_options=tuple), "cupy.cuda.compiler": compiler})
        (row,) = ptxres.report(types.SimpleNamespace(code="scan", options=("512",), backend="nvrtc"), static=True)["kernels"]
        self.assertEqual((row["name"], row["usage"]["shared_bytes"]), ("scan", 512))


if __name__ == "__main__":
    main()

"""The Python module, as installed from a wheel.

tests/packaging/release.py runs this in each new environment.
"""

import collections
import os
import sys
import tempfile
import types
from unittest import mock

import ptxres
from harness import HEADER, Case, kernel, log_block, main

PTX = HEADER + kernel(shared=4000)


def triton_kernel(num_warps, shared):
    metadata = collections.namedtuple("KernelMetadata", "num_warps shared target")(
        num_warps, shared, object()
    )
    return types.SimpleNamespace(
        asm={
            "ptx": HEADER + ".extern .shared .b8 pool[];\n" + kernel(body="st.shared.u8 [pool], 1;")
        },
        metadata=metadata,
    )


def numba_kernel(*linked):
    """Its PTX is not what runs. Each of `linked` stands for a signature's cubin."""
    libraries = [types.SimpleNamespace(get_cubin=lambda cubin=cubin: cubin) for cubin in linked]
    overloads = {
        number: types.SimpleNamespace(library=library) for number, library in enumerate(libraries)
    }
    return types.SimpleNamespace(overloads=overloads, inspect_asm=lambda: PTX)


class CupyModule:
    def load(self, cubin):
        pass


class CupyKernel:
    """As in CuPy, a template's instances are private, and compiling resets the kernel."""

    function = types.SimpleNamespace(Module=CupyModule)
    code, options, backend = "template", (), "nvrtc"

    def __init__(self, *instances):
        self._instances = instances
        self.max_dynamic_shared_size_bytes = 90000

    def compile(self, log_stream=None):
        self.max_dynamic_shared_size_bytes = 0
        if not self._instances:
            raise SyntaxError("it does not compile")
        self.function.Module().load((HEADER + "".join(map(kernel, self._instances))).encode())


class Module(Case):
    def test_paths_and_text(self):
        path = self.dir / self.write("my dépôt.ptx", PTX)
        for item in (
            path,
            str(path),
            PTX,
            PTX.encode(),
            bytearray(PTX.encode()),
            log_block(shared=4000),
        ):
            self.assertEqual(
                ptxres.report(item, static=True)["kernels"][0]["usage"]["shared_bytes"], 4000
            )
        self.assertEqual(
            ptxres.report(PTX, static=True),
            ptxres.report(PTX, static=True, max_smem=None, no_infer=False, nvcc_flags=None),
        )
        self.assertEqual(
            ptxres.report(PTX, static=True, block=(16, 4)),
            ptxres.report(PTX, static=True, block="16x4"),
        )
        self.assertEqual(
            [row["arch"] for row in ptxres.report(PTX, static=True, arch=[80, "sm_90"])["kernels"]],
            ["sm_80", "sm_90"],
        )

    def test_a_failed_check(self):
        ptxres.check(PTX, max_smem=4000)
        with self.assertRaisesRegex(AssertionError, "over the budget of 3072"):
            ptxres.check(PTX, max_smem="3K")
        self.assertIn(
            "budget", [finding["rule"] for finding in ptxres.report(PTX, max_smem="3K")["findings"]]
        )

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

    def test_named_inputs_may_come_in_any_order(self):
        small, large = HEADER + kernel(shared=100), HEADER + kernel(shared=4000)
        baseline = self.dir / "b.json"
        ptxres.check({"small": small, "large": large}, write_baseline=baseline)
        ptxres.check({"large": large, "small": small}, baseline=baseline)
        grown = {"large": large, "small": HEADER + kernel(shared=104)}
        with self.assertRaisesRegex(ptxres.CheckFailed, "104"):
            ptxres.check(grown, baseline=baseline)
        ptxres.check(grown, baseline=baseline, tolerance={"shared_bytes": "5%"})

    def test_a_warning_reaches_python(self):
        with self.assertWarnsRegex(ptxres.KernelWarning, "unused-selector") as caught:
            ptxres.report(PTX, static=True, kernel=["k", "absent"])
        self.assertEqual(caught.filename, __file__)

    def test_diff(self):
        grown = HEADER + kernel(shared=4100)
        (changed,) = ptxres.diff(PTX, grown, static=True)["changed"]
        self.assertEqual(changed["changes"][0]["delta"], 100)
        with self.assertRaises(ptxres.CheckFailed):
            ptxres.diff(PTX, grown, static=True, fail_on_regression=True)

    def names(self, item):
        return [row["name"] for row in ptxres.report(item, static=True)["kernels"]]

    def test_a_numba_kernel_is_what_each_signature_linked(self):
        first, second = ((HEADER + kernel(name)).encode() for name in "ab")
        self.assertEqual(
            self.names(numba_kernel(first, types.SimpleNamespace(code=second))), ["a", "b"]
        )
        with self.assertRaisesRegex(ValueError, "not been compiled"):
            ptxres.report(numba_kernel())

    @mock.patch.dict(sys.modules, {"cupy.cuda.function": CupyKernel.function})
    def test_a_cupy_kernel_is_what_cupy_loads(self):
        template = CupyKernel("a", "b")
        self.assertEqual(self.names(template), ["a", "b"])
        self.assertEqual(template.max_dynamic_shared_size_bytes, 90000)
        with self.assertRaises(SyntaxError):
            ptxres.report(CupyKernel())
        self.assertIs(CupyKernel.function.Module, CupyModule)

    def test_a_cupy_module_from_a_file(self):
        path = str(self.dir / self.write("k.ptx", PTX))
        self.assertEqual(
            self.names(
                types.SimpleNamespace(code=None, file_path=path, options=(), backend="nvcc")
            ),
            ["k"],
        )


if __name__ == "__main__":
    main()

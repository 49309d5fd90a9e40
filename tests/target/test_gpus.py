"""Which code a GPU runs, by every route. The rules are those of the table in docs/gpus.md."""

import json

from harness import Case, kernel, log_block, main, needs

GATE = ("--max-static-smem", "1K")
DYNAMIC = ".extern .shared .align 4 .b8 pool[];\n"


def ptx(target, isa="8.8", body=None):
    header = f".version {isa}\n.target sm_{target}\n.address_size 64\n"
    return header + (body or kernel("scale") + kernel("shift"))


def rules(document):
    return {finding["rule"] for finding in document["findings"]}


class Builds(Case):
    def cubin(self, name, arch, body=None):
        source = self.write("source.txt", ptx(arch, body=body))
        self.run_tool("ptxas", f"-arch=sm_{arch}", source, "-o", name)
        return name

    def fatbin(self, name, *codes, body=None, flags=("--compress=false",)):
        """Each code is `sm_80`, `compute_80`, or PTX with its ISA version: `compute_80@8.0`."""
        images = []
        for code in codes:
            spelling, _, isa = code.partition("@")
            kind, arch = spelling.split("_")
            if kind == "sm":
                images.append(f"kind=elf,sm={arch},file={self.cubin(f'{arch}.cubin', arch, body)}")
            else:
                text = self.write(f"{arch}.ptx", ptx(arch, isa or "8.8", body))
                images.append(f"kind=ptx,sm={arch},file={text}")
        options = [f"--image3={image}" for image in images]
        self.run_tool("fatbinary", "-64", f"--create={name}", *flags, *options)
        return name

    def files(self, *arguments, code=None):
        """The first file, by each GPU's architecture."""
        document = self.report("gpus", *arguments, code=code)
        return {gpu["arch"]: gpu["files"][0] for gpu in document["gpus"]}

    def counts(self, *arguments, code=None):
        files = self.files(*arguments, code=code)
        return {arch: (f["native"], f["jit"], f["no_code"]) for arch, f in files.items()}


@needs("ptxas", "fatbinary")
class Choice(Builds):
    def test_a_cubin_beats_ptx_and_stays_in_its_generation(self):
        built = self.fatbin("a.fatbin", "sm_80", "compute_80")
        counts = self.counts(built, "--arch", "t4,a100,rtx4090,h100", code=1)
        expected = {"sm_75": (0, 0, 2), "sm_80": (2, 0, 0), "sm_89": (2, 0, 0), "sm_90": (0, 2, 0)}
        self.assertEqual(counts, expected)

    def test_specific_and_family_code(self):
        built = self.fatbin("a.fatbin", "compute_90a", "sm_100f", "compute_100f")
        counts = self.counts(built, "--arch", "h100,b300,rtx5090", code=1)
        self.assertEqual(counts, {"sm_90": (0, 2, 0), "sm_103": (2, 0, 0), "sm_120": (0, 0, 2)})

    def test_a_kernel_that_the_chosen_cubin_lacks(self):
        self.cubin("both.cubin", 80)
        self.cubin("one.cubin", 86, kernel("scale"))
        images = [
            f"--image3=kind=elf,sm={sm},file={n}.cubin" for sm, n in ((80, "both"), (86, "one"))
        ]
        self.run_tool("fatbinary", "-64", "--create=a.fatbin", *images)
        self.assertEqual(self.counts("a.fatbin", "--arch", "rtx3090"), {"sm_86": (1, 0, 1)})

    def test_no_gate_without_a_gpu_or_a_driver(self):
        document = self.report("gpus", self.fatbin("a.fatbin", "sm_80"))
        self.assertEqual(document["verdict"]["status"], "unchecked")

    def test_code_but_no_room(self):
        # 120000 + 4 bytes are under the A100's 166912, and over the RTX 4090's 101376.
        body = DYNAMIC + kernel("far", body="st.shared.u32 [pool+120000], 1;")
        built = self.fatbin("a.fatbin", "sm_80", "compute_80", body=body)
        files = self.files(built, "--arch", "a100,rtx4090,rtx5090", code=1)
        refused = {arch: file["cannot_launch"] for arch, file in files.items()}
        self.assertEqual(refused, {"sm_80": 0, "sm_89": 1, "sm_120": 1})

    def test_jit_is_a_note(self):
        built = self.fatbin("a.fatbin", "sm_80", "compute_80")
        note = self.finding(self.report(built, "--arch", "h100"), "jit")
        self.assertEqual(note["severity"], "note")
        self.ptxres(built, "--arch", "a100", "--deny", "jit")
        self.ptxres(built, "--arch", "h100", "--deny", "jit", code=1)

    def test_stored_bytes(self):
        built = self.fatbin("a.fatbin", "sm_80", "compute_90")
        cubin, text = self.report("gpus", built)["stored"]
        self.assertEqual((cubin["kind"], text["kind"], text["arch"]), ("cubin", "ptx", "sm_90"))
        self.assertAlmostEqual(cubin["bytes"], (self.dir / "80.cubin").stat().st_size, delta=8)
        headers = (self.dir / built).stat().st_size - cubin["bytes"] - text["bytes"]
        self.assertIn(headers, range(400))

    def test_formats(self):
        names = [self.fatbin(f"<b>{i}.fatbin", "compute_80") for i in range(5)]
        for inputs in (names[:1], names):
            text = self.ptxres("gpus", *inputs).stdout
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
            self.assertIn("-gencode arch=compute_75,code=sm_75", text)
        for name in ("markdown", "html"):
            page = self.ptxres("gpus", *names, "--format", name).stdout
            self.assertIn("&lt;b", page)
            self.assertNotIn("<b>0", page)
        self.assertLess(page.index('id="gpus"'), page.index("<main>"))
        self.assertIn('<td class="jit">', self.ptxres(names[0], "--format", "html").stdout)


@needs("ptxas", "fatbinary")
class NoCode(Builds):
    def test_every_route_fails_a_gate_and_names_the_kernels(self):
        built = self.fatbin("a.fatbin", "sm_80")
        self.ptxres(built, "--json", "-o", "saved.json")
        self.ptxres(built, "--json", "--arch", "h100", "-o", "saved_for.json")
        self.ptxres(built, "--write-baseline", "baseline.json")
        log = self.write("build.log", log_block("scale") + log_block("shift"))
        text = self.write("newer.ptx", ptx("100"))
        saved = ("saved.json", "saved_for.json", "baseline.json")
        for route in (built, "80.cubin", log, text, *saved):
            with self.subTest(route):
                report = self.report(route, "--arch", "h100", *GATE, code=1)
                self.assertIn("scale, shift", self.finding(report, "no-code-for-gpu")["message"])

    def test_a_saved_report_lacks_the_figures_of_compiled_ptx(self):
        self.ptxres(self.fatbin("a.fatbin", "sm_80", "compute_80"), "--json", "-o", "saved.json")
        report = self.report("saved.json", "--arch", "h100", *GATE, code=2)
        self.assertNotIn("no-code-for-gpu", rules(report))

    def test_separate_cubins_are_builds_of_one_kernel(self):
        cubins = [self.cubin(f"app_{arch}.cubin", arch) for arch in (80, 90)]
        self.ptxres(*cubins, "--arch", "a100,h100", *GATE)
        self.ptxres("gpus", *cubins, "--arch", "a100,h100")

    def test_allowing_it(self):
        inputs = (
            self.fatbin("all.fatbin", "sm_80", "sm_90"),
            self.fatbin("old.fatbin", "sm_80", body=kernel("extra")),
            *("--arch", "h100"),
        )
        for selector, code in (
            ('kernel = "extra"', 0),
            ('path = "old.*"', 0),
            ('kernel = "s*"', 1),
        ):
            budget = self.write("b.toml", f'[[budget]]\n{selector}\nallow = ["no-code-for-gpu"]\n')
            self.ptxres(*inputs, "--budget", budget, *GATE, code=code)
        self.ptxres(*inputs, "--write-baseline", "b.json")
        self.ptxres(*inputs, "--baseline", "b.json")
        later = self.fatbin("later.fatbin", "sm_80", body=kernel("later"))
        self.ptxres(later, *inputs, "--baseline", "b.json", code=1)

    def test_a_baseline_accepts_a_namesake_that_another_gpu_runs(self):
        parts = [self.fatbin("a.fatbin", "sm_80", "sm_90"), self.fatbin("b.fatbin", "sm_80")]
        both = self.write("both.fatbin", b"".join((self.dir / n).read_bytes() for n in parts))
        for gpus in ("h100", "a100,h100"):
            self.ptxres(both, "--arch", gpus, *GATE, code=1)
            self.ptxres(both, "--arch", gpus, "--write-baseline", "b.json")
            self.ptxres(both, "--arch", gpus, "--baseline", "b.json")
            self.ptxres("b.json", "--arch", gpus, *GATE, code=1)


@needs("ptxas", "fatbinary")
class LostGpus(Builds):
    def test_ptx_that_served_newer_gpus(self):
        old = self.fatbin("old.fatbin", "sm_80", "compute_80")
        new = self.fatbin("new.fatbin", "sm_80")
        self.ptxres(old, "--write-baseline", "b.json")
        self.ptxres(old, "--baseline", "b.json")
        self.ptxres(new, "--baseline", "b.json", "--arch", "a100")
        for named in ((), ("--arch", "h100")):
            report = self.report(new, "--baseline", "b.json", *named, code=1)
            self.assertIn("sm_90", self.finding(report, "lost-gpu")["message"])
        self.ptxres("diff", old, new)
        self.ptxres("diff", old, new, "--fail-on-regression", code=1)

    def test_a_baseline_that_did_not_record_ptx(self):
        self.ptxres(self.fatbin("a.fatbin", "sm_80", "compute_80"), "--write-baseline", "b.json")
        baseline = json.loads((self.dir / "b.json").read_text())
        for row in baseline["kernels"]:
            del row["stored"]
        self.write("b.json", json.dumps(baseline))
        report = self.report(self.fatbin("a.fatbin", "sm_80"), "--baseline", "b.json")
        self.assertNotIn("lost-gpu", rules(report))

    def test_a_dropped_cubin_file(self):
        cubins = [self.cubin(f"app_{arch}.cubin", arch) for arch in (80, 86, 90)]
        self.ptxres(*cubins, "--write-baseline", "b.json")
        self.ptxres(cubins[0], cubins[2], "--baseline", "b.json")
        self.ptxres(cubins[2], "--arch", "90", "--baseline", "b.json")
        self.finding(self.report(*cubins[1:], "--baseline", "b.json", code=1), "lost-gpu")


@needs("ptxas", "fatbinary")
class Drivers(Builds):
    def test_spellings(self):
        text = self.write("k.ptx", ptx(80, "8.4"))
        for driver, code in (("550", 0), ("551.61", 0), ("12.4", 0), ("550.40.07", 1), ("12.2", 1)):
            self.ptxres("gpus", text, "--arch", "a100", "--driver", driver, code=code)
        report = self.report(text, "--static", "--arch", "a100", "--driver", "535", code=1)
        self.assertIn("driver 550", self.finding(report, "driver-too-old")["message"])
        self.ptxres("gpus", text, "--driver", "535", code=1)
        self.ptxres("gpus", text, "--driver", "new", code=2)
        self.ptxres(text, "--driver", "535", code=2)

    def test_only_the_selected_code_counts(self):
        built = self.fatbin("a.fatbin", "compute_80@8.0", "compute_90@8.7")
        files = self.files(built, "--arch", "t4,a100,h100")
        needed = {arch: file["needs_cuda"] for arch, file in files.items()}
        self.assertEqual(needed, {"sm_75": None, "sm_80": "12.0", "sm_90": "12.8"})

    def test_a_log_does_not_name_its_toolkit(self):
        self.ptxres(self.write("a.log", log_block()), "--arch", "a100", "--driver", "535", code=2)


@needs("nvcc")
class Compiled(Builds):
    def test_the_driver_links_objects(self):
        self.write("a.cu", "__device__ int f(int); __global__ void k(int* p) { *p = f(*p); }")
        self.write("f.cu", "__device__ int f(int x) { return 2 * x; }")
        compile_one = ("nvcc", "-dc", "-Xcompiler", "-fPIC")
        cubin_only = "-gencode=arch=compute_80,code=sm_80"
        self.run_tool(*compile_one, "-arch=sm_80", "a.cu")
        for flag, expected in (("-arch=sm_80", (0, 1, 0)), (cubin_only, (0, 0, 1))):
            self.run_tool(*compile_one, flag, "f.cu")
            self.run_tool("nvcc", cubin_only, "-shared", "a.o", "f.o", "-o", "k.so")
            self.assertEqual(self.counts("k.so", "--arch", "h100"), {"sm_90": expected})
            rows = self.report("k.so", "--arch", "h100")["kernels"]
            self.assertEqual(len(rows), expected[1])

    def test_a_compile_database_has_its_ptx(self):
        self.write("k.cu", "__global__ void k() {}")
        entry = {"directory": ".", "command": "nvcc -arch=sm_80 -c k.cu", "file": "k.cu"}
        database = self.write("compile_commands.json", json.dumps([entry]))
        report = self.report(database, "--arch", "h100", *GATE)
        self.assertEqual([row["arch"] for row in report["kernels"]], ["sm_90"])
        self.finding(report, "jit")


class Pasted(Case):
    def test_run_time_errors(self):
        errors = {
            "CUDA error: no kernel image is available for execution on the device": "ptxres gpus",
            "[209] Call to cuModuleLoadDataEx results in CUDA_ERROR_NO_BINARY_FOR_GPU": "no cubin",
            "the provided PTX was compiled with an unsupported toolchain.": "--driver",
            "Unsupported .version 8.7; current version is '8.2'": "driver 570",
            "launch failed: too many resources requested for launch": "registers",
            "RuntimeError: CUDA error: invalid configuration argument": "1024",
            "RuntimeError: CUDA error: invalid argument": "opt-in",
            "CUDARuntimeError: cudaErrorInvalidValue: invalid argument": "opt-in",
            "GPUassert: invalid argument main.cu 42": "opt-in",
            "invalid argument": "opt-in",
            'main.cu:9 code=209(cudaErrorNoKernelImageForDevice) "launch()"': "no cubin",
            "Failed to set the allowed dynamic shared memory size to 180224": "H100",
            "Failed to configure kernel dynamic shared memory for this device, tried to configure "
            "k kernel for 99000 bytes, but maximum available is 101376": "static",
        }
        for text, cause in errors.items():
            with self.subTest(text):
                report = self.report("-", stdin=text, code=1)
                self.assertIn(cause, self.finding(report, "run-time-error")["message"])

    def test_a_compilers_invalid_argument_is_not_one(self):
        text = "clang: error: invalid argument '-std=c++17' not allowed with 'CUDA'"
        report = self.report("-", stdin=text, code=2)
        self.assertNotIn("run-time-error", [finding["rule"] for finding in report["findings"]])

    def test_a_log_with_figures_is_judged_by_them(self):
        self.ptxres("-", *GATE, stdin=log_block() + "test: invalid configuration argument\n")


class Names(Case):
    def test_multiprocessors(self):
        # Two blocks of 1024 threads fill an SM of 2048.
        counts = {"GRID A100D-80C": 108, "NVIDIA H100XM-80C": 132, "NVIDIA GB200": 152}
        counts.update({"NVIDIA GB300": 152, "NVIDIA B300 SXM6 AC": 148, "GRID A100-2-10C": None})
        for name, count in counts.items():
            document = self.report("occupancy", "--arch", name, "--regs", 32, "--block", 1024)
            self.assertEqual(document["launch"].get("max_cooperative_grid"), count and 2 * count)

    @needs("ptxas")
    def test_memory(self):
        # 40000 bytes x 2048 threads x 108 SMs is 8.2 GiB; 400000 x 2048 x 132 is 100.7 GiB.
        for stack, roomy, small in (
            (40000, "GRID A100-40C", "GRID A100-4C"),
            (400000, "NVIDIA GH200 144G HBM3e", "NVIDIA GH200 480GB"),
        ):
            body = (
                f".local .b8 a[{stack}]; .reg .b32 i, p; mov.u32 i, %tid.x; mov.u32 p, a;"
                "add.u32 p, p, i; st.local.u8 [p], i; ld.local.u8 i, [a+7];"
                "st.volatile.shared.u8 [tile], i;"
            )
            text = self.write("k.ptx", ptx(80, "8.0", kernel(shared=4, body=body)))
            self.ptxres(text, "--arch", roomy)
            self.ptxres(text, "--arch", small, code=1)


if __name__ == "__main__":
    main()

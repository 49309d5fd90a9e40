"""Launch verdicts beyond registers and shared memory, and the code that a named GPU runs."""

import json

from harness import HEADER, Case, kernel, log_block, main, needs


def module(target="sm_90a", bounds="", body=""):
    return (
        f".version 8.8\n.target {target}\n.address_size 64\n"
        f".visible .entry k(.param .u32 n) {bounds}\n{{\n.reg .b32 %t, %n; .reg .pred %p;\n{body}\n"
        f"ret;\n}}\n"
    )


def specialised(lowered, raised, bounds):
    roles = (
        f"@%p bra work; setmaxnreg.dec.sync.aligned.u32 {lowered}; ret; "
        f"work: setmaxnreg.inc.sync.aligned.u32 {raised};"
    )
    return module(bounds=bounds, body="mov.u32 %t, %tid.x; setp.ge.u32 %p, %t, 128;" + roles)


def allocating(*steps):
    forms = {
        "alloc": "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], {};",
        "free": "tcgen05.dealloc.cta_group::1.sync.aligned.b32 %t, {};",
    }
    body = "".join(
        step if isinstance(step, str) else forms[step[0]].format(step[1]) for step in steps
    )
    return module(
        "sm_100a",
        ".reqntid 128",
        ".shared .b32 slot; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; setp.ge.u32 %p, %t, 32; "
        "@%p ret;" + body,
    )


class Launches(Case):
    def launch(self, text, *options, code=0):
        """The launch, which a saved report must give too."""
        self.ptxres(self.write("k.ptx", text), *options, "--json", "-o", "saved.json", code=code)
        launch = json.loads((self.dir / "saved.json").read_text())["kernels"][0]["launch"]
        self.assertEqual(self.rows("saved.json", code=code)["k"]["launch"], launch)
        return launch

    def described(self, *options, code=0):
        return self.report("occupancy", "--regs", "32", *options, code=code)["launch"]

    def test_clusters(self):
        # An H100 holds 8 blocks of a cluster launch on an SM, where the calculator says 32.
        self.assertEqual(
            self.launch(module(bounds=".reqnctapercluster 2"), "--static", "--block", "64")[
                "blocks_per_sm"
            ],
            8,
        )
        self.assertTrue(
            self.launch(module(bounds=".reqnctapercluster 4, 4"), "--static")[
                "needs_non_portable_cluster"
            ]
        )
        self.launch(module(bounds=".reqnctapercluster 32"), "--static", code=1)
        self.launch(module(bounds=".reqnctapercluster 2"), "--static", "--cluster", "4", code=1)
        self.launch(
            module(bounds=".maxclusterrank 2"),
            "--static",
            "--budget",
            self.write("b.toml", "[[budget]]\ncluster = 4"),
            code=1,
        )
        self.described("--arch", "a100", "--cluster", "2", code=1)
        later = self.described("--arch", "100", "--cluster", "2")
        self.assertTrue(later["upper_bound"] and "only on sm_90" in later["caveats"][0])

    @needs("ptxas")
    def test_a_cubin_has_its_cluster(self):
        self.run_tool(
            "ptxas",
            "-arch=sm_90a",
            self.write("k.ptx", module(bounds=".reqnctapercluster 2, 3")),
            "-o",
            "k.cubin",
        )
        self.assertEqual(self.rows("k.cubin")["k"]["launch"]["cluster"], 6)

    def test_the_carveout(self):
        # A quarter of 228 KiB rounds up to 64, which holds one block of 32 + 1. The driver agrees.
        launch = self.described(
            "--arch", "h100", "--block", "128", "--dynamic-smem", "32K", "--carveout", "25%"
        )
        self.assertEqual((launch["carveout_bytes"], launch["blocks_per_sm"]), (65536, 1))
        self.assertIn(
            "not a carve-out",
            self.ptxres("occupancy", "--arch", "90", "--carveout", "101%", code=2).stderr,
        )

    def test_tensor_memory(self):
        either = (
            "setp.eq.u32 %p, %n, 0; @%p bra other;",
            ("alloc", 256),
            "ret; other:",
            ("alloc", 128),
        )
        for steps, blocks in (
            ([("alloc", 128), ("alloc", 128)], 2),
            ([("alloc", 512), ("free", 512), ("alloc", 64)], 1),
            (either, 2),
        ):
            self.assertEqual(self.launch(allocating(*steps), "--static")["blocks_per_sm"], blocks)
        self.assertIn(
            "544",
            self.launch(allocating(("alloc", 512), ("alloc", 32)), "--static", code=1)["obstacles"][
                0
            ],
        )
        self.assertIn(
            "tensor memory", self.launch(allocating(("alloc", "%n")), "--static")["caveats"][0]
        )
        self.ptxres(
            "--static",
            self.write("k.ptx", allocating(("alloc", 128))),
            "--write-baseline",
            "base.json",
        )
        self.ptxres(
            "--static",
            self.write("k.ptx", allocating(("alloc", 256))),
            "--baseline",
            "base.json",
            code=1,
        )

    @needs("ptxas")
    def test_the_register_pool(self):
        for tools in ([], ["--static"]):
            self.launch(
                specialised(40, 232, ".maxntid 384 .minnctapersm 1"), *tools
            )  # 40 + 232 + 232 = 3 x 168
            self.launch(specialised(48, 232, ".maxntid 384 .minnctapersm 1"), *tools, code=1)
            self.assertIn(
                "48 + 232 + 232",
                self.finding(self.report("k.ptx", *tools, code=1), "register-pool")["message"],
            )
        self.run_tool("ptxas", "-arch=sm_90a", "k.ptx", "-o", "alone.cubin")
        self.assertIn("not checked", self.rows("alone.cubin")["k"]["launch"]["caveats"][0])

    def test_pools_that_cannot_be_checked_say_so(self):
        text = specialised(40, 240, ".maxntid 384 .minnctapersm 1")
        by_argument = text.replace(
            "setp.ge.u32 %p, %t, 128;", "ld.param.u32 %n, [n]; setp.ge.u32 %p, %t, %n;"
        )
        in_turn = text.replace("240;", "240; setmaxnreg.dec.sync.aligned.u32 168;")
        for changed in (by_argument, text.replace("%tid.x", "%tid.y"), in_turn):
            self.assertIn("not checked", self.launch(changed, "--static")["caveats"][0])
        self.launch(
            text.replace(
                "setp.ge.u32 %p, %t, 128;",
                "mov.u32 %n, %ntid.x; sub.u32 %n, %n, 128; setp.lt.u32 %p, %t, %n;",
            ),
            "--static",
            code=1,
        )

    def test_allocations_that_may_overlap_give_a_bound(self):
        exclusive = (
            "setp.eq.u32 %p, %n, 0; @%p bra a;",
            ("alloc", 512),
            "a: @!%p bra b;",
            ("alloc", 256),
            "b:",
        )
        loop = (
            "again:",
            ("alloc", 128),
            "sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p bra again;",
        )
        for steps, least in ((exclusive, 512), (loop, 128)):
            row = self.rows(self.write("k.ptx", allocating(*steps)), "--static")["k"]
            self.assertEqual(
                (row["usage"]["tensor_memory_columns"], row["lower_bounds"]),
                (least, ["tensor_memory_columns"]),
            )

    @needs("ptxas")
    def test_tune_advises_no_hang(self):
        (tuning,) = self.report(
            "tune", self.write("k.ptx", specialised(40, 232, ".maxntid 384 .minnctapersm 1"))
        )["kernels"]
        self.assertIsNone(tuning["advice"])
        self.assertIn("setmaxnreg", tuning["trials"][1]["refusal"])

    @needs("ptxas")
    def test_tune_shows_wgmmas_floor(self):
        values = ", ".join(f"%f{i}" for i in range(128))
        body = ".reg .f32 %f<128>; .reg .b64 %d; mov.u64 %d, %clock64; wgmma.fence.sync.aligned;"
        body += (
            f"wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {{{values}}}, %d, %d, 0, 1, 1, "
            "0, 0;"
        )
        body += "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" + "".join(
            f"st.global.f32 [%d+{4 * i}], %f{i};" for i in range(128)
        )
        refusal = self.run_tool(
            "ptxas",
            "-arch=sm_90a",
            self.write("k.ptx", module(bounds=".maxntid 384 .minnctapersm 2", body=body)),
            code=255,
        ).stderr
        floor = refusal.split("register target of ")[1].split()[0]
        (tuning,) = self.report(
            "tune", self.write("k.ptx", module(bounds=".maxntid 384", body=body))
        )["kernels"]
        self.assertIn(f"needs {floor} registers", tuning["trials"][1]["refusal"])

    def test_the_stack(self):
        def log(stack):
            return self.write(
                "k.log",
                log_block(arch="sm_90").replace(
                    "0 bytes stack frame", f"{stack} bytes stack frame"
                ),
            )

        self.assertEqual(
            self.rows(log(400000), "--arch", "h200")["k"]["launch"]["stack_reserved_bytes"],
            400000 * 2048 * 132,
        )
        self.assertIn(
            "GiB",
            self.finding(self.report(log(400000), "--arch", "h100", code=1), "launch")["message"],
        )
        self.ptxres(log(512 * 1024))
        self.ptxres(log(512 * 1024 + 8), code=1)

    def test_gpus_by_name(self):
        # Blocks of 1024 threads: one on an SM of 48 warps, and two on one of 64.
        names = {
            "NVIDIA H100 80GB HBM3": 2 * 132,
            "NVIDIA H100 80GB PCIe": 2 * 114,
            "Orin (nvgpu)": None,
            "NVIDIA A100-SXM4-40GB": 2 * 108,
            "Tesla T4": 40,
            "NVIDIA GeForce RTX 4070 Ti SUPER": 66,
            "NVIDIA RTX 6000 Ada Generation": 142,
            "NVIDIA GeForce RTX 4090 Laptop GPU": None,
        }
        for name, blocks in names.items():
            self.assertEqual(
                self.described("--arch", name, "--block", "1024")["max_cooperative_grid"],
                blocks,
                name,
            )
        for name in ("rtx4000", "rtx 4090 banana"):
            self.ptxres("occupancy", "--arch", name, code=2)


class DriversChoice(Case):
    def compile(self, name, *codes):
        self.write(
            "k.cu",
            (
                f'extern "C" __global__ void {name}(int* p) {{ __shared__ int s[__CUDA_ARCH__]; '
                f"s[*p] = 1; __syncthreads(); *p = s[1]; }}"
            ),
        )
        self.run_tool(
            "nvcc",
            "-fatbin",
            "k.cu",
            "-o",
            f"{name}.fatbin",
            *(f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes),
        )
        return f"{name}.fatbin"

    @needs("nvcc")
    def test_each_fatbin_gives_what_the_driver_would_take(self):
        files = [
            self.compile("a", "sm_80", "sm_86", "compute_80"),
            self.compile("b", "sm_75", "compute_75", "compute_90"),
            self.compile("c", "sm_90a"),
        ]
        report = self.report(*files, "--arch", "rtx4090", "--block", "1024")
        self.assertEqual(
            [(row["name"], row["arch"], row["usage"]["shared_bytes"]) for row in report["kernels"]],
            [("a", "sm_86", 4 * 860), ("b", "sm_89", 4 * 750)],
        )
        self.assertEqual(self.finding(report, "no-code-for-gpu")["file"], "c.fatbin")
        self.assertEqual(
            self.finding(self.report(files[0], files[2], "--arch", "90"), "skipped-code")["file"],
            "a.fatbin",
        )

    def test_a_baseline_follows_the_gpu_to_another_build(self):
        self.ptxres(
            self.write("k.log", log_block("other") + log_block(shared=400)),
            "--arch",
            "rtx4090",
            "--write-baseline",
            "base.json",
        )
        self.write(
            "k.log",
            log_block("other") + log_block(shared=400) + log_block(shared=32000, arch="sm_89"),
        )
        self.finding(
            self.report("k.log", "--arch", "rtx4090", "--baseline", "base.json", code=1),
            "regression",
        )

    def test_the_launch_is_the_gpus(self):
        # An A100 gives a block 163 KiB, and an RTX 4090 only 99.
        self.ptxres(self.write("k.log", log_block()), "--arch", "a100", "--dynamic-smem", "120K")
        self.ptxres("k.log", "--arch", "a100,rtx4090", "--dynamic-smem", "120K", code=1)


class Changes(Case):
    def test_consequences(self):
        self.ptxres(self.write("old.log", log_block(registers=72)), "--write-baseline", "base.json")
        self.write("new.log", log_block(registers=255))
        # A quarter of the register file holds 7 warps of 72 registers, and 2 of 255.
        self.assertIn(
            f"from {7 * 128} to {2 * 128} threads", self.ptxres("diff", "old.log", "new.log").stdout
        )
        found = self.finding(
            self.report("new.log", "--baseline", "base.json", "--block", "512", code=1),
            "launch-changed",
        )
        self.assertIn("no longer launches", found["message"])
        old, new = (
            self.write(
                f"{size}.ptx",
                HEADER + ".extern .shared .b8 d[];" + kernel(body=f"st.shared.u8 [d+{size}], 0;"),
            )
            for size in (40000, 60000)
        )
        self.assertIn(
            "opt-in", self.report("diff", "--static", old, new)["changed"][0]["consequences"][0]
        )

    def test_a_change_of_bounds_alone(self):
        self.ptxres("--static", self.write("k.ptx", module()), "--write-baseline", "base.json")
        report = self.report(
            "--static",
            self.write("k.ptx", module(bounds=".reqnctapercluster 16")),
            "--block",
            "64",
            "--baseline",
            "base.json",
        )
        self.assertRegex(
            self.finding(report, "launch-changed")["message"], "non-portable .* from 32 to 8"
        )

    def test_constants_that_would_overflow_when_linked(self):
        files = [
            self.write(
                f"{name}.ptx", HEADER + f".visible .const .b8 table_{name}[35000];\n" + kernel(name)
            )
            for name in "ab"
        ]
        self.assertEqual(self.report("--static", *files)["findings"], [])
        self.assertRegex(
            self.finding(self.report("--static", *files, "-Xptxas", "-c"), "linked-const-limit")[
                "message"
            ],
            "70000 .* a.ptx .* b.ptx",
        )


if __name__ == "__main__":
    main()

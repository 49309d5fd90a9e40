"""Dynamic shared memory, inferred from addresses, and what the gate makes of it."""

import csv
import json

from harness import HEADER, SAMPLES, Case, kernel, main, needs

ARRAY = ".extern .shared .align 16 .b8 memory[];\n"
START = ".reg .b32 %a, %b, %n, %s; .reg .pred %p; mov.u32 %b, memory; ld.param.u32 %n, [n];"
PER_THREAD = "mov.u32 %a, %tid.x; mad.lo.s32 %a, %a, 8, %b; st.shared.u64 [%a], 0;"
BY_ARGUMENT = "st.shared.u32 [%b], 0; add.s32 %a, %b, %n; st.shared.u32 [%a], 0;"


def module(body, bounds=""):
    return (
        HEADER
        + ARRAY
        + f".visible .entry k(.param .u32 n) {bounds}\n{{\n{START}\n{body}\nret;\n}}\n"
    )


def ring(stages):
    """Each round fills the next 1024-byte stage. The first always runs, and n decides the rest."""
    return module(
        "mov.u32 %s, 0; again: mad.lo.s32 %a, %s, 1024, %b;\nst.shared.u32 [%a+1020], 0;\n"
        f"add.s32 %s, %s, 1; setp.eq.s32 %p, %s, {stages}; selp.b32 %s, 0, %s, %p; "
        "sub.s32 %n, %n, 1; setp.gt.s32 %p, %n, 0; @%p bra again;"
    )


def sizes(row):
    return row["usage"]["dynamic_shared_min_bytes"], row["usage"]["dynamic_shared_likely_bytes"]


class Inference(Case):
    def row(self, text, *options, code=0):
        return self.rows("--static", self.write("k.ptx", text), *options, code=code)["k"]

    def test_a_ring_of_stages(self):
        row = self.row(ring(3))
        self.assertEqual(sizes(row), (1024, 3 * 1024))
        self.assertEqual(
            (row["usage"]["dynamic_shared_bytes"], row["usage"]["total_shared_bytes"]), (None, 1024)
        )
        self.assertEqual(row["lower_bounds"], ["total_shared_bytes"])
        self.assertIn("1024+ <=3072", self.ptxres("--static", "k.ptx").stdout)
        self.assertRegex(
            self.ptxres("explain", "--static", "k.ptx").stdout, r"st.shared.u32\s+at\s+k.ptx:9"
        )
        self.assertEqual(sizes(self.row(ring(3), "--no-infer")), (None, None))

    def test_the_sample(self):
        (row,) = self.report("--static", SAMPLES / "pipeline.ptx")["kernels"]
        self.assertEqual(sizes(row)[1], 3 * 8 * 256 * 16)

    def test_a_size_that_follows_the_block(self):
        self.assertEqual(sizes(self.row(module(PER_THREAD))), (8, None))
        self.assertRegex(self.ptxres("--static", "k.ptx").stdout, r"8\+ <=8192 ")  # 1024 threads
        self.assertEqual(sizes(self.row(module(PER_THREAD), "--block", "96")), (96 * 8, 96 * 8))
        self.assertEqual(sizes(self.row(module(PER_THREAD, ".reqntid 64"))), (64 * 8, 64 * 8))
        self.assertEqual(sizes(self.row(module(PER_THREAD, ".maxntid 64"))), (8, 64 * 8))

    def test_a_count_of_threads_is_no_shape(self):
        rows = (
            "mov.u32 %a, %tid.x; mov.u32 %s, %tid.y; mad.lo.s32 %a, %a, 17, %s; "
            "mad.lo.s32 %a, %a, 4, %b; st.shared.u32 [%a], 0;"
        )
        self.assertEqual(
            sizes(self.row(module(rows), "--block", "256", "--dynamic-smem", "1088")), (4, None)
        )
        self.assertEqual(
            sizes(self.row(module(rows), "--block", "16x16"))[0], (15 * 17 + 15 + 1) * 4
        )
        self.assertEqual(sizes(self.row(module(rows), "--block", "256x1"))[0], (255 * 17 + 1) * 4)

    def test_a_size_that_follows_an_argument(self):
        row = self.row(module(BY_ARGUMENT), "--block", "32")
        self.assertEqual((*sizes(row), row["inference"]["unsettled"]), (4, None, "argument"))

    def test_a_ring_that_ends_with_tensor_copies(self):
        copy = (
            ".reg .b64 %m; "
            "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes "
            "[%a+128], [%m, {%n}], [%b];"
        )
        rank = (
            "mov.u32 %a, %cluster_ctarank; mad.lo.s32 %a, %a, 512, %b; mad.lo.s32 %a, %s, 1024, %a;"
        )
        for stages, likely in ((3, 128 + 3 * 1024), (1, None)):
            text = (
                ring(stages)
                .replace("st.shared.u32 [%a+1020], 0;", copy)
                .replace("mad.lo.s32 %a, %s, 1024, %b;", rank)
            )
            self.assertEqual(sizes(self.row(text, "--block", "32"))[1], likely)

    def test_an_access_that_a_launch_can_do_without(self):
        optional = "setp.eq.s32 %p, %n, 0; @%p bra other; st.shared.u32 [%b+4096], 0; ret; other:"
        through_memory = (
            ".local .b64 p; .reg .b64 %w; cvta.shared.u64 %w, memory; st.local.u64 [p], %w; "
            "ld.local.u64 %w, [p]; st.u32 [%w], 0;"
        )
        for body in (
            through_memory + optional,
            optional + "st.shared.u32 [%b], 0; bra other;",
            "mov.u32 %n, %dynamic_smem_size;" + optional,
        ):
            self.assertLessEqual(sizes(self.row(module(body), "--dynamic-smem", "4"))[0], 4)

    def test_another_block_of_the_cluster(self):
        self.assertEqual(
            sizes(self.row(module("or.b32 %a, %b, 0x1000000; st.shared::cluster.u32 [%a], 0;"))),
            (4, 4),
        )

    def test_running_out_of_steps_gives_unknown(self):
        row = self.row(
            module(
                "mov.u32 %s, 0; again: add.s32 %s, %s, 1; setp.lt.u32 %p, %s, 2000000000; "
                "@%p bra again; add.s32 %a, %b, %s; st.shared.u8 [%a], 0;"
            )
        )
        self.assertEqual((*sizes(row), row["inference"]["unsettled"]), (0, None, "too_long"))

    def test_without_a_declaration(self):
        self.assertEqual(
            sizes(self.row(HEADER + kernel(body="st.shared.u64 [40000], 0;")))[0], 40008
        )
        one_byte = ".shared .align 16 .b8 __dynamic_shmem__0; "
        past_its_end = "st.shared.u32 [__dynamic_shmem__0+4096], 0;"
        minimum, _ = sizes(self.row(HEADER + kernel(body=one_byte + past_its_end)))
        self.assertEqual(minimum, 4100)
        generic = (
            ".reg .b64 %a; ld.param.u64 %a, [p]; cvta.to.shared.u64 %a, %a; st.shared.u8 [%a], 0; "
            "// st.shared"
        )
        self.assertEqual(
            self.row(HEADER + kernel(body=generic, params=".param .u64 p"))["usage"][
                "dynamic_shared_bytes"
            ],
            0,
        )

    @needs("ptxas")
    def test_from_a_cubin_alone(self):
        for name, text in (("dynamic", ring(3)), ("static", HEADER + kernel(shared=64))):
            self.run_tool("ptxas", "-arch=sm_80", self.write("k.ptx", text), "-o", f"{name}.cubin")
        self.ptxres("dynamic.cubin", "--json", "-o", "saved.json")
        for route in ("dynamic.cubin", "saved.json"):
            self.assertTrue(
                self.rows(route, "--max-smem", "1K", "--deny", "lower-bound", code=1)["k"][
                    "launch"
                ]["upper_bound"]
            )
        self.assertEqual(
            self.report("static.cubin", "--max-smem", "1K", "--deny", "lower-bound")["findings"], []
        )

    @needs("ptxas")
    def test_barriers_in_registers(self):
        for source, barriers in (("mov.u32 %a, 1; add.s32 %s, %a, 2;", 4), ("mov.u32 %s, %n;", 16)):
            row = self.row(module(source + " bar.sync %s, 64;"))
            self.assertIn(
                f"used {barriers} barriers",
                self.run_tool("ptxas", "-v", "-arch=sm_80", "k.ptx").stderr,
            )
            self.assertEqual(row["predicted"]["barriers"], barriers)

    def test_csv_columns_come_last(self):
        header, row = csv.reader(
            self.ptxres(
                "--static", self.write("k.ptx", ring(3)), "--format", "csv"
            ).stdout.splitlines()
        )
        self.assertEqual(
            list(zip(header, row))[header.index("lower_bounds") :][:3],
            [
                ("lower_bounds", "total_shared_bytes"),
                ("dynamic_shared_min_bytes", "1024"),
                ("dynamic_shared_likely_bytes", "3072"),
            ],
        )


class Gate(Case):
    def gate(self, text, *options, code=0):
        """The report, which a saved copy of it must agree with."""
        self.ptxres("--static", self.write("k.ptx", text), "--json", "-o", "saved.json", code=None)
        self.ptxres("saved.json", *options, code=code)
        return self.report("--static", "k.ptx", *options, code=code)

    def test_budgets(self):
        self.assertEqual(
            self.finding(self.gate(ring(3), "--max-smem", "1000", code=1), "budget")["value"], 1024
        )
        likely_over = self.gate(ring(3), "--max-smem", "2K", code=1)
        self.assertEqual(self.finding(likely_over, "likely-over-budget")["value"], 3072)
        guess_allowed = ["--max-smem", "2K", "--allow", "likely-over-budget"]
        self.finding(self.gate(ring(3), *guess_allowed, code=2), "lower-bound")
        self.gate(ring(3), *guess_allowed, "--allow", "lower-bound")
        self.gate(ring(3), "--max-smem", "2K", "--dynamic-smem", "2K")
        self.assertEqual(self.gate(ring(3), "--max-smem", "3K")["findings"], [])

    def test_hardware_limits_use_only_the_minimum(self):
        self.finding(self.gate(module("st.shared.u8 [%b+200000], 0;"), code=1), "launch")

    def test_a_given_size_that_is_too_small(self):
        found = self.finding(
            self.gate(ring(3), "--dynamic-smem", "1023", code=1), "dynamic-too-small"
        )
        self.assertEqual((found["value"], found["limit"]), (1024, 1023))
        self.gate(ring(3), "--dynamic-smem", "1024")
        self.gate(module(PER_THREAD, ".reqntid 64"), "--dynamic-smem", "511", code=1)
        self.gate(
            module("setp.eq.s32 %p, %n, 0; @%p ret; st.shared.u32 [%b], 0;"), "--dynamic-smem", "0"
        )

    def test_a_saved_size_is_for_its_own_block(self):
        self.ptxres(
            "--static",
            self.write("k.ptx", module(PER_THREAD)),
            "--block",
            "1024",
            "--json",
            "-o",
            "wide.json",
        )
        self.ptxres("wide.json", "--max-smem", "256", code=1)
        self.finding(
            self.report("wide.json", "--block", "32", "--max-smem", "256", code=2), "lower-bound"
        )

    def test_growth(self):
        self.gate(ring(3), "--write-baseline", "base.json")
        self.gate(ring(3), "--baseline", "base.json")
        found = self.finding(self.gate(ring(4), "--baseline", "base.json", code=1), "regression")
        self.assertEqual((found["value"], found["limit"]), (4096, 3072))
        self.gate(ring(4), "--baseline", "base.json", "--tolerance", "dynamic_shared_bytes=1K")
        self.gate(HEADER + kernel(params=".param .u32 n"), "--write-baseline", "none.json")
        self.finding(self.gate(ring(3), "--baseline", "none.json", code=1), "regression")

    def test_learning_more_is_no_growth(self):
        self.gate(ring(3), "--write-baseline", "base.json")
        base = json.loads((self.dir / "base.json").read_text())
        base["kernels"][0]["inference"]["version"] = 0
        self.write("other.json", json.dumps(base))
        self.ptxres("--static", "k.ptx", "--no-infer", "--write-baseline", "blind.json")
        for name in ("other.json", "blind.json"):
            unchecked = self.gate(ring(4), "--baseline", name)["findings"]
            self.assertIn("dynamic_shared_min_bytes", [found["metric"] for found in unchecked])
            self.ptxres("--static", "k.ptx", "--baseline", name, "--write-baseline", name)
            rewritten = self.gate(ring(4), "--baseline", name)["findings"]
            self.assertNotIn("dynamic_shared_min_bytes", [found["metric"] for found in rewritten])
            self.gate(ring(5), "--baseline", name, code=1)
        self.gate(module(PER_THREAD), "--write-baseline", "any.json")
        self.ptxres("--static", "k.ptx", "--block", "256", "--baseline", "any.json")

    def test_a_release_that_saw_no_dynamic_memory(self):
        usage = {"shared_bytes": 0, "dynamic_shared_bytes": 0, "total_shared_bytes": 0}
        self.write(
            "old.json",
            json.dumps(
                {
                    "schema_version": 1,
                    "kind": "baseline",
                    "kernels": [{"name": "k", "arch": "sm_80", "usage": usage, "layout": {}}],
                }
            ),
        )
        self.gate(HEADER + kernel(body="st.shared.u64 [40000], 0;"), "--baseline", "old.json")


class Lint(Case):
    def lint(self, body, *options, code=0):
        text = module(
            ".shared .align 16 .b8 tile[4096]; .reg .b32 %t, %v<4>; .reg .b64 %g; "
            "mov.u32 %t, tile; mov.u32 %a, %tid.x; mov.u64 %g, 0;\n" + body
        )
        return self.report("lint", self.write("k.ptx", text), *options, code=code)

    def test_threads_that_leave_their_variable(self):
        for access in (
            "st.shared.v4.u32 [%a], {0, 0, 0, 0};",
            "cp.async.cg.shared.global [%a], [%g], 16;",
            "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%v0, %v1, %v2, %v3}, [%a];",
        ):
            self.assertEqual(
                self.lint("mad.lo.s32 %a, %a, 16, %t;" + access, "--block", "256")["findings"], []
            )
            found = self.finding(
                self.lint("mad.lo.s32 %a, %a, 16, %t;" + access, "--block", "288", code=1),
                "out-of-bounds",
            )
            self.assertRegex(found["message"], f"thread 287's .* offset {287 * 16} ")

    def test_an_error_needs_proof(self):
        store = "mad.lo.s32 %s, %a, 4, %t; @%p st.shared.u32 [%s+3072], 0;"
        self.assertEqual(
            self.lint("setp.lt.u32 %p, %a, %n;" + store, "--block", "512")["findings"], []
        )
        self.assertEqual(
            self.finding(
                self.lint("setp.eq.u32 %p, %n, 1;" + store, "--block", "512"), "out-of-bounds"
            )["severity"],
            "warning",
        )

    def test_code_that_the_block_rules_out(self):
        self.lint(
            "mov.u32 %s, %ntid.x; setp.gt.u32 %p, %s, 256; @%p st.shared.u32 [tile+4096], 0;",
            "--block",
            "256",
        )

    def test_the_dynamic_size(self):
        self.lint(PER_THREAD, "--block", "64", "--dynamic-smem", "512")
        self.finding(
            self.lint(PER_THREAD, "--block", "64", "--dynamic-smem", "511", code=1), "out-of-bounds"
        )

    def test_widths_and_signs(self):
        self.lint(
            (
                "mov.u32 %s, 1100; mul.wide.u32 %g, %s, 4; .reg .b64 %w; mov.u64 %w, tile; "
                "add.s64 %w, %w, %g; st.shared.u32 [%w], 0;"
            ),
            code=1,
        )
        self.lint(
            "mov.u32 %s, -1; cvt.u64.u32 %g, %s; setp.lt.s64 %p, %g, 0; "
            "@%p st.shared.u32 [tile+5000], 0;"
        )

    def test_bank_conflicts(self):
        # 32 lanes that are S words apart meet in each bank gcd(S, 32) times.
        for stride, wavefronts in ((128, 32), (8, 2), (96, 8)):
            found = self.finding(
                self.lint(f"mad.lo.s32 %a, %a, {stride}, %t; ld.shared.u32 %s, [%a];"),
                "bank-conflict",
            )
            self.assertEqual((found["value"], found["limit"]), (wavefronts, 1))
            self.assertIn(f"{stride} bytes apart", found["message"])
        self.assertEqual(
            self.lint("mad.lo.s32 %a, %a, 132, %t; ld.shared.u32 %s, [%a];")["findings"], []
        )

    def test_rows_of_vectors(self):
        # Each 8 lanes of a 16-byte store are served together, and these all fall in four banks.
        body = (
            "and.b32 %s, %a, 15; shr.u32 %n, %a, 4; mad.lo.s32 %s, %s, 256, %t; "
            "mad.lo.s32 %s, %n, 16, %s; st.shared.v4.u32 [%s], {0, 0, 0, 0};"
        )
        self.assertRegex(
            self.finding(self.lint(body, "--block", "256"), "bank-conflict")["message"],
            "32 wavefronts where 4 .* 256 bytes apart",
        )

    def test_a_block_of_unknown_shape(self):
        self.assertIn(
            "--block",
            self.finding(
                self.lint(
                    "mov.u32 %a, %tid.y; mad.lo.s32 %a, %a, 128, %t; ld.shared.u32 %s, [%a];"
                ),
                "not-followed",
            )["message"],
        )


if __name__ == "__main__":
    main()

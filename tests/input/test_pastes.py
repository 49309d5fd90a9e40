"""What people copy from a terminal or a post."""

import json

from harness import HEADER, SAMPLES, Case, kernel, log_block, main, needs, printed_figures


class Pastes(Case):
    def answer(self, text, *arguments, code=0):
        return self.report("--static", "-", *arguments, stdin=text, code=code)

    def test_an_error_alone_fails_and_gives_the_way_out(self):
        errors = {
            (
                "ptxas error   : Entry function 'k' uses too much shared data (0xc400 bytes, "
                "0xc000 max)"
            ): (
                "shared-limit",
                1024,
                "extern __shared__.*sm_90a",
            ),
            (
                "k.h(18): Error: Formal parameter space overflowed (6000 bytes required, "
                "max 4096 bytes allowed) in function k"
            ): (
                "param-limit",
                1904,
                "8.1.*32764",
            ),
            (
                "ptxas-blackwell error   : File uses too much global constant data (0x10010 bytes, "
                "0x10000 max)"
            ): (
                "const-limit",
                16,
                "__device__",
            ),
            (
                "OutOfResources: out of resource: shared memory, Required: 180000, Hardware limit: "
                "101376. "
            ): (
                "toolchain-error",
                78624,
                r"fits H100 \(sm_90\)",
            ),
            "out of resource: triton_mm_0 Required: 180000 Hardware limit:101376 Reducing": (
                "toolchain-error",
                78624,
                "180000 bytes of shared memory",
            ),
            (
                "Error\t\tEntry function 'k' uses too much shared data (0xc400 bytes, "
                "0xc000 max)\tproject"
            ): (
                "shared-limit",
                1024,
                "extern __shared__",
            ),
            (
                "k.h(18): error: Formal parameter space overflowed (4100 bytes required, "
                "max 4096 bytes allowed) in function k"
            ): (
                "param-limit",
                4,
                "8.1",
            ),
        }
        for text, (rule, excess, advice) in errors.items():
            findings = self.answer(text, code=1)["findings"]
            # A compiler's own error also warns that the build failed.
            (finding,) = (each for each in findings if each["rule"] != "failed-build")
            self.assertEqual((finding["rule"], finding["value"] - finding["limit"]), (rule, excess))
            self.assertRegex(finding["message"], advice)

    def test_a_warning_alone_is_answered_but_passes_no_gate_that_it_cannot(self):
        spill = (
            "I0102 x.cc:3] ptxas warning : Registers are spilled to local memory in function 'f', "
            "24 bytes spill stores, 40 bytes spill loads"
        )
        for arguments, code in (
            ([], 0),
            (["--max-spill", 40], 0),
            (["--max-spill", 39], 1),
            (["--max-regs", 255], 2),
        ):
            self.answer(spill, *arguments, code=code)
        stacks = "".join(
            f"nvlink warning : Stack size for entry function 'k{i}' cannot be statically "
            "determined\n"
            for i in range(5)
        )
        self.assertIn(
            "nor for 4 more", self.finding(self.answer(stacks), "unbounded-stack")["message"]
        )
        self.answer(stacks, "--max-stack", 100, code=2)

    def test_figures_without_a_name(self):
        for text in (
            "ptxas info    : Used 44 registers, 6144 bytes smem, 392 bytes cmem[0]\n",
            "Used 44 registers, 6,144 bytes smem",
        ):
            (row,) = self.answer(text, "--arch", 86, "--block", 1024)["kernels"]
            self.assertEqual(
                (
                    row["name"],
                    row["usage"]["registers"],
                    row["usage"]["shared_bytes"],
                    row["launch"]["blocks_per_sm"],
                ),
                ("unnamed", 44, 6144, 1),
            )
        # Beside named kernels, it is a line that has lost its kernel.
        self.answer(
            log_block() + "ptxas info    : Used 44 registers, 392 bytes cmem[0]\n",
            "--max-regs",
            64,
            code=2,
        )

    def test_a_log_that_has_become_one_line(self):
        log = log_block("a", shared=100, spills=8) + log_block("b", shared=200)
        for line in (
            f"stderr={log.encode()!r})",
            repr(f'"quoted"\r\n{log}'),
            json.dumps({"log": log}),
            " ".join(log.split()),
        ):
            rows = self.answer(f"{log_block('c', shared=300)}{line}\n")["kernels"]
            figures = {
                row["name"]: (row["usage"]["shared_bytes"], row["usage"]["spill_store_bytes"])
                for row in rows
            }
            self.assertEqual(figures, {"a": (100, 8), "b": (200, 0), "c": (300, 0)}, line)
        errors = "".join(
            f"ptxas error   : Entry function 'k{size}' uses too much shared data ({size:#x} bytes, "
            "0xc000 max)\n"
            for size in (80000, 90000)
        )
        self.assertEqual(
            [finding["value"] for finding in self.answer(repr(errors), code=1)["findings"]],
            [80000, 90000],
        )

    def test_a_name_ends_before_its_full_stop(self):
        (finding,) = self.answer(
            "ptxas fatal   : (C7602) Insufficient registers (128) in function gemm_0. Try more.",
            code=1,
        )["findings"]
        self.assertEqual(finding["kernel"], "gemm_0")

    def test_ptx_in_a_post_is_lined_up_with_its_log(self):
        ptx, log = HEADER + kernel(shared=256, body=".reg .b32 %r<2>; // }"), log_block(shared=256)
        posts = [
            f"Why?\n{log}The source:\n{ptx}...and that is all. Thanks!\n",
            f"# Title\n```\n{log}```\n\n```ptx\n{ptx}```\nThanks\n".replace("\n", "\r\n"),
            "".join(
                f"> {line}\n"
                for line in (log + ptx.replace("<", "&lt;").replace(">", "&gt;")).splitlines()
            ),
            ptx + log,
        ]
        for post in posts:
            (row,) = self.answer(post)["kernels"]
            self.assertEqual(
                (row["predicted"]["shared_bytes"], row["measured"]["shared_bytes"]),
                (256, 256),
                post,
            )
            self.assertIn(".entry", post.splitlines()[row["location"]["line"] - 1])

    def test_ptx_is_found_wherever_it_stands(self):
        a, b = HEADER + kernel("a", 100), kernel("b", 200)
        texts = [
            f"See\n```\n{a}```\nand then\n```\n{b}```\n",
            *(
                "".join(f"{prefix}{line}\n" for line in (a + b).splitlines())
                for prefix in (
                    "2025-03-04T09:12:55Z ",
                    "2025-03-04T09:12:55Z ##[error]",
                    "E   ",
                    "[rank0]: ",
                    "  cargo:warning=",
                )
            ),
            f"<pre><code>{a}{b}</code></pre>",
            "Building a.o\n" * 10000 + a + b,
        ]
        for text in texts:
            rows = self.rows("--static", self.write("post", text))
            self.assertEqual(
                {name: row["usage"]["shared_bytes"] for name, row in rows.items()},
                {"a": 100, "b": 200},
            )
        self.assertEqual(len(self.answer(log_block() + texts[-1])["omissions"]), 1)

    def test_a_log_in_a_comment_measures_nothing(self):
        (row,) = self.answer(f"{HEADER}/*\n{log_block()}```\n*/\n{kernel()}")["kernels"]
        self.assertIsNone(row["measured"])

    def test_an_excerpt_of_ptx_costs_the_log_nothing(self):
        for excerpt in (HEADER + ".entry k() { .shared .b8 ...\n", kernel("other", 100)):
            report = self.answer(log_block(shared=256) + excerpt)
            self.assertEqual(
                (report["kernels"][0]["usage"]["shared_bytes"], len(report["omissions"])), (256, 1)
            )

    @needs("nvcc", "cuobjdump")
    def test_cuobjdump_text_gives_what_ptxas_printed(self):
        for arch in ("sm_80", "sm_90"):
            printed = printed_figures(
                self.run_tool(
                    "nvcc", "-c", "-arch", arch, "-Xptxas", "-v", SAMPLES / "tile.cu", "-o", "k.o"
                ).stderr
            )
            for flags, halves in (
                (["-res-usage"], ["measured"]),
                (["-ptx"], ["predicted"]),
                (["-res-usage", "-ptx"], ["measured", "predicted"]),
            ):
                rows = self.answer(self.run_tool("cuobjdump", *flags, "k.o").stdout)["kernels"]
                for half in halves:
                    self.assertEqual(
                        sorted((row["name"], row[half]["shared_bytes"]) for row in rows),
                        sorted((name, printed[name]["shared_bytes"]) for name in printed),
                    )

    @needs("nvcc", "cuobjdump")
    def test_cuobjdump_text_before_the_link_has_no_reserve(self):
        printed = printed_figures(
            self.run_tool(
                "nvcc", "-dc", "-arch=sm_90", "-Xptxas", "-v", SAMPLES / "tile.cu", "-o", "k.o"
            ).stderr
        )
        rows = self.answer(self.run_tool("cuobjdump", "-res-usage", "k.o").stdout)["kernels"]
        self.assertEqual(
            {row["name"]: row["usage"]["shared_bytes"] for row in rows},
            {name: printed[name]["shared_bytes"] for name in printed},
        )

    @needs("nvcc", "cuobjdump")
    def test_cuobjdump_text_that_may_be_from_before_the_link_says_so(self):
        for mode, arch, is_in_doubt in (("-dc", 90, True), ("-c", 90, False), ("-dc", 80, False)):
            self.run_tool(
                "nvcc",
                mode,
                f"-gencode=arch=compute_{arch},code=sm_{arch}",
                SAMPLES / "tile.cu",
                "-o",
                "k.o",
            )
            findings = self.answer(self.run_tool("cuobjdump", "-res-usage", "k.o").stdout)[
                "findings"
            ]
            self.assertEqual(
                "ambiguous-figure" in [finding["rule"] for finding in findings],
                is_in_doubt,
                (mode, arch),
            )

    def test_numba_names(self):
        self.write("k.ptx", HEADER + kernel("_ZN8__main__4tileB2v1B6c8tJTCE5ArrayIfLi1EE"))
        text = self.ptxres(
            "--static", "k.ptx", "--kernel", "__main__::tile", "--kernel", "tile"
        ).stdout
        self.assertRegex(text, r"\n__main__::tile ")


if __name__ == "__main__":
    main()

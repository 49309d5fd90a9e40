"""Launch records, from profilers and compilers."""

import gzip
import json

from harness import HEADER, Case, kernel, main

REVERSE = "_ZN36_GLOBAL__N__39669faf_7_prog_cu_mixed7reverseEPfi"
SUM = "_ZN3ops3sumIfLb1EEEvPT_"
DYNAMIC = (
    ".reg .b32 %a; ld.param.u32 %a, [n]; .reg .b32 %b; mov.u32 %b, memory; "
    "st.shared.u32 [%b+96], 0; add.s32 %a, %a, %b; st.shared.u32 [%a], 0;"
)
PTX = (
    HEADER
    + ".extern .shared .align 16 .b8 memory[];\n"
    + kernel("idle")
    + kernel(REVERSE, body=DYNAMIC, params=".param .u32 n")
    + kernel(SUM, shared=512)
)
IDENTITY = ["ID", "Process ID", "Kernel Name", "Block Size", "CC"]
# Name, block, dynamic bytes, microseconds.
LAUNCHES = [
    ("<unnamed>::reverse(float *, int)", 128, 4096, 2),
    ("<unnamed>::reverse(float *, int)", 512, 100000, 3),
    ("void sum<float, 1>(T1 *)", 64, 0, 9),
] * 2


def lines(rows):
    return "".join(",".join(f'"{field}"' for field in row) + "\n" for row in rows)


def raw_page(launches):
    return lines(
        [
            [
                *IDENTITY,
                "gpu__time_duration.sum",
                "launch__cluster_size",
                "launch__shared_mem_per_block_dynamic",
            ],
            [""] * 5 + ["ns", "", "byte/block"],
        ]
        + [
            [i, 7, name, f"({block}, 1, 1)", "8.0", f"{time * 1000:,}", 0, f"{size:,}"]
            for i, (name, block, size, time) in enumerate(launches)
        ]
    )


def details_page(launches):
    return '==PROF== Connected\nthe program says "hello\n' + lines(
        [[*IDENTITY, "Metric Name", "Metric Unit", "Metric Value", "Rule Name"]]
        + [
            [i, 7, name, f"({block}, 1, 1)", "8.0", *metric]
            for i, (name, block, size, time) in enumerate(launches)
            for metric in (
                ("Duration", "us", time),
                ("Dynamic Shared Memory Per Block", "Kbyte/block", f"{size / 1000:.2f}"),
                ("", "", "", 'two\n""lines""'),
            )
        ]
    )


def trace(launches):
    spell = {
        "<": ("(anonymous namespace)::reverse(float*, int)", 0),
        "v": ("void ops::sum<float, true>(float*)", 512),
    }
    events = [
        {
            "cat": "kernel",
            "name": spell[name[0]][0],
            "dur": time,
            "args": {
                "device": 0,
                "block": [block, 1, 1],
                "shared memory": size + spell[name[0]][1],
            },
        }
        for name, block, size, time in launches
    ]
    return json.dumps(
        {
            "deviceProperties": [{"id": 0, "computeMajor": 8, "computeMinor": 0}],
            "traceEvents": [{"cat": "cpu_op", "name": "add"}, *events],
        }
    )


class Launches(Case):
    def setUp(self):
        super().setUp()
        self.write("k.ptx", PTX)

    def with_profile(self, content, *options, code=0):
        return self.report(
            "--static", "k.ptx", "--launches", self.write("a profile", content), *options, code=code
        )

    def test_every_format_gives_the_same_launches(self):
        for text in (raw_page(LAUNCHES), details_page(LAUNCHES), trace(LAUNCHES)):
            for content in (
                text,
                gzip.compress(text.encode()),
                text.replace("\n", "\r\n").encode("utf-16"),
                "\ufeff" + text,
            ):
                report = self.with_profile(content, "--max-smem", "64K", code=1)
                self.assertEqual([row["name"] for row in report["kernels"]], [SUM, REVERSE, "idle"])
                row = report["kernels"][1]
                self.assertEqual(
                    [
                        (
                            r["block"],
                            r["dynamic_shared_bytes"],
                            r["count"],
                            round(r["seconds"] * 1e6),
                        )
                        for r in row["recorded_launches"]
                    ],
                    [("128", 4096, 2, 4), ("512", 100000, 2, 6)],
                )
                # Two blocks of 100000 bytes do not fit in an A100's 164 KiB.
                self.assertEqual(
                    (self.finding(report, "budget")["value"], row["launch"]["blocks_per_sm"]),
                    (100000, 1),
                )
                alone = self.report("a profile")["kernels"]
                counts = [record["count"] for row in alone for record in row["recorded_launches"]]
                self.assertEqual(sum(counts), len(LAUNCHES))

    def test_a_saved_report_keeps_them(self):
        report = self.with_profile(raw_page(LAUNCHES))
        self.assertEqual(
            self.report(self.write("saved.json", json.dumps(report)))["kernels"], report["kernels"]
        )

    def test_a_given_size_never_lowers_a_recorded_one(self):
        self.with_profile(raw_page(LAUNCHES), "--max-smem", "64K", "--dynamic-smem", "1K", code=1)

    def test_each_launch_is_checked(self):
        self.finding(
            self.with_profile(raw_page([*LAUNCHES, (REVERSE, 32, 64, 1)]), code=1),
            "dynamic-too-small",
        )

    def test_a_launch_without_its_size(self):
        self.finding(
            self.with_profile(
                raw_page(LAUNCHES).replace("100,000", "n/a"), "--max-smem", "64K", code=2
            ),
            "lower-bound",
        )

    def test_a_rounded_size_cannot_settle_a_close_budget(self):
        close = self.with_profile(details_page(LAUNCHES), "--max-smem", "100000", code=2)
        self.assertIn("--print-units base", self.finding(close, "unknown-figure")["message"])

    def test_records_that_match_no_kernel_or_several(self):
        others = [
            ("void sum<double, 1>(T1 *)", 64, 0, 1),
            ("void other::sum<float, 1>(T1 *)", 64, 0, 1),
            ("<unnamed>::reverse(int)", 64, 0, 1),
        ]
        with_others = self.with_profile(raw_page(LAUNCHES + others))
        self.assertEqual(self.finding(with_others, "unmatched-launch")["value"], 3)
        self.with_profile(raw_page(others), "--max-smem", "64K", code=2)
        self.write("k.ptx", PTX + kernel("_ZN4more3sumIfLb1EEEvPT_"))
        self.finding(self.with_profile(raw_page(LAUNCHES)), "ambiguous-launch")

    def test_only_the_code_that_ran_gets_them(self):
        rows = self.with_profile(raw_page(LAUNCHES), "--arch", "80,90", "--kernel", "reverse")[
            "kernels"
        ]
        self.assertEqual(
            {row["arch"]: len(row["recorded_launches"]) for row in rows}, {"sm_80": 2, "sm_90": 0}
        )

    def test_a_jax_trace_alone(self):
        event = {
            "name": "gemm",
            "dur": 6.5,
            "args": {
                "kernel_details": (
                    "regs:245 static_shared:16 dynamic_shared:147456 grid:128,1,1 block:32,4,1"
                )
            },
        }
        row = self.rows(
            self.write("t.json.gz", gzip.compress(json.dumps({"traceEvents": [event]}).encode())),
            "--arch",
            "h100",
        )["gemm"]
        self.assertEqual(
            (row["usage"]["total_shared_bytes"], row["usage"]["registers"], row["launch"]["block"]),
            (147456 + 16, 245, 128),
        )

    def test_damage_is_located(self):
        page = raw_page(LAUNCHES)
        for content, words in (
            (page[:-3], "a profile:8: error: this row is cut short"),
            (page.replace("4,096", "4,10"), "a profile:3: error: '4,10'"),
            (page.replace("4,096", "4.096"), "a profile:3: error: '4.096'"),
            (page.replace('\n"1",', '\nhalf done"1",'), "a profile:4: error: other text is mixed"),
            (page.replace("byte/block", "words"), "unit 'words'"),
            (gzip.compress(page.encode())[:-9], "cut short"),
            ("hello", "no launch records"),
            (trace([]), "no launch"),
            (trace(LAUNCHES)[:-9], "a profile"),
        ):
            self.assertIn(
                words,
                self.ptxres(
                    "--static", "k.ptx", "--launches", self.write("a profile", content), code=2
                ).stderr,
            )

    def test_compilers_records(self):
        self.write("xla/module_0.jit_f.3.ptx", PTX)
        self.write(
            "xla/module_0.jit_f.thunk_sequence.txt",
            (
                f"001: kCustomKernel [source | sink ] {REVERSE} grid: [8, 1, 1] threads: [64, 2, "
                "1]  shared_memory: 4096 bytes\n"
            ),
        )
        self.write("mosaic/add_0.ptx", PTX)
        self.write(
            "mosaic/add_0.resources.txt", "Resources(smem_scratch_bytes=32768, tmem_scratch_cols=0)"
        )
        for path, expected in (
            ("xla", ("xla", "64x2", 4096)),
            ("xla/module_0.jit_f.3.ptx", ("xla", "64x2", 4096)),
            ("mosaic", ("mosaic", None, 32768)),
        ):
            (record,) = self.rows("--static", path)[REVERSE]["recorded_launches"]
            self.assertEqual(
                (record["source"], record["block"], record["dynamic_shared_bytes"]), expected
            )


if __name__ == "__main__":
    main()

"""What a person sees of a large report."""

import os
import pty
import re
import subprocess

from harness import HEADER, PTXRES, Case, kernel, log_block, main, needs


def instance(head, tile):
    """attention<Layout, head, Outer<Tile<tile, 64>>, Epilogue>(), with long names."""
    return (
        f"_Z34fused_multi_head_attention_forwardI25RowMajorLayoutWithPaddingLi{head}E"
        f"5OuterI4TileILi{tile}ELi64EEE25IdentityEpilogueOperationEvv"
    )


FAMILY = [(72, 176), (88, 176), (88, 208)]


class Reading(Case):
    def on_terminal(self, *arguments):
        leader, follower = pty.openpty()
        with subprocess.Popen(
            [PTXRES, *arguments],
            cwd=self.dir,
            env={**self.env, "TERM": "dumb"},
            stdout=follower,
            stderr=follower,
        ):
            os.close(follower)
            text = b""
            with self.assertRaises(OSError):  # That is how a terminal ends.
                while True:
                    text += os.read(leader, 65536)
        os.close(leader)
        return text.decode()

    def test_a_template_stands_once_over_what_differs(self):
        self.write("k.log", "".join(log_block(instance(*pair)) for pair in FAMILY))
        for width in (40, 60, 80, 200):
            text = self.ptxres("k.log", env={"COLUMNS": str(width)}).stdout.split("\n\n")[1]
            self.assertEqual(text.count("fused_multi_head_attention_forward"), 1, text)
            self.assertEqual(
                re.findall(r"\b(72|88)\b.*?\b(176|208)\b", text, re.S),
                [(str(head), str(tile)) for head, tile in FAMILY],
                text,
            )
            self.assertNotRegex(text, r"\w\.\.\.\w|#\d")

    def test_a_finding_tells_its_kernel_from_those_that_pass(self):
        self.write("old.log", "".join(log_block(instance(*pair)) for pair in FAMILY))
        self.write(
            "k.log",
            "".join(
                log_block(instance(*pair), registers=pair[1])
                if pair[1] == 208
                else log_block(instance(*pair))
                for pair in FAMILY
            ),
        )
        for arguments in (
            ["k.log", "--max-regs", 64, "--format", "github"],
            ["diff", "old.log", "k.log"],
            ["diff", "old.log", "k.log", "--format", "markdown"],
        ):
            self.assertRegex(
                self.ptxres(*arguments, code=None, env={"COLUMNS": "80"}).stdout,
                r"attention_forward.*\b88\b.*\b208\b",
            )

    def test_top_tells_its_rows_from_those_left_out(self):
        self.write(
            "k.log", "".join(log_block(instance(*pair), registers=pair[1]) for pair in FAMILY)
        )
        self.assertRegex(
            self.ptxres("k.log", "--sort", "regs", "--top", 1, env={"COLUMNS": "80"}).stdout,
            r"\b88\b.*\b208\b",
        )

    def test_top_leaves_the_findings_as_they_are(self):
        self.write(
            "k.log",
            "".join(
                log_block(f"k{i}", 100 + i, shared=i, arch=arch)
                for i in range(30)
                for arch in ("sm_80", "sm_86")
            ),
        )
        for form in ("text", "markdown"):
            text = self.ptxres(
                "k.log", "--max-regs", 64, "--top", 1, "--format", form, code=1
            ).stdout.replace("\\", "")
            self.assertEqual(
                re.findall(r"k(\d+) \[sm_80, sm_86\]: registers", text),
                [str(i) for i in range(10, 30)],
                text,
            )
            self.assertIn("(and 20 more like it)", text)
        self.assertIn(
            "k29 [sm_86]: registers is 129",
            self.ptxres("k.log", "--max-regs", 64, "--top", 1, "--format", "github", code=1).stdout,
        )

    def test_junit_names_the_failing_rows_that_top_leaves_out(self):
        self.write(
            "k.log",
            log_block("shown", 10, shared=64) + log_block("calm", 10) + log_block("heavy", 100),
        )
        text = self.ptxres(
            "k.log", "--max-regs", 64, "--top", 1, "--format", "junit", code=1
        ).stdout
        self.assertEqual(
            re.findall(r'<testcase name="([^"]*)', text), ["shown [sm_80]", "heavy [sm_80]"]
        )
        self.assertIn('tests="2" failures="1"', text)

    def test_junit_names_failing_kernels_whose_rows_were_not_saved(self):
        self.write(
            "k.ptx", HEADER + kernel("a", 60000) + kernel("_Z1bv", 55000) + kernel("c", 52000)
        )
        self.ptxres("--static", "k.ptx", "--top", 1, "--json", "-o", "k.json", code=1)
        text = self.ptxres("k.json", "--format", "junit", code=1).stdout
        self.assertEqual(
            re.findall(r'<testcase name="([^"]*)', text),
            ["a [sm_80]", "b() [shared-limit]", "c [shared-limit]"],
        )

    def test_only_equal_names_are_numbered(self):
        text = self.ptxres(
            self.write("k.log", log_block("a", 10) + log_block("b", 20) + log_block("a", 30))
        ).stdout
        self.assertEqual(re.findall(r"^(\w(?: #\d)?)  ", text, re.M), ["a", "b", "a #2"])
        self.assertIn(
            "a #2 [sm_80]: registers is 30", self.ptxres("k.log", "--max-regs", 25, code=1).stdout
        )

    def test_architectures_share_a_kernel(self):
        self.write(
            "k.log",
            "".join(
                log_block("k", registers, 4096, arch=arch)
                for arch, registers in (("sm_86", 20), ("sm_89", 20), ("sm_80", 24))
            ),
        )
        table = self.ptxres("k.log", "--block", 256).stdout.split("\n\n")[1]
        self.assertRegex(
            table,
            r"\nk +sm_80 +4096 .* 24 .*\n +sm_86,89 +20\nUnknown in every row: const, param\.",
        )

    def test_the_summary(self):
        self.write(
            "k.log",
            "".join(
                log_block(
                    f"k{i}", 32 + i // 10, i, spills=8 * (i % 100 == 7), arch=f"sm_{80 + i % 2 * 6}"
                )
                for i in range(400)
            ),
        )
        text = self.ptxres("k.log", "--summary", "--max-regs", 60, code=1).stdout
        self.assertLessEqual(len(text.splitlines()), 40)
        self.assertRegex(text, r"sm_80 +200 +0 +0 +0\nsm_86 +200 +4 +4 +0\n")
        self.assertRegex(text, r"registers +71 +118% +of budget 60 +sm_80 +k390\n")
        self.assertRegex(
            text,
            (
                r"registers is 71.*and 109 more like it.*\n\n"
                r"Failed: 290 checks within limits, 110 over"
            ),
        )  # k290 to k399 have 61 or more.
        self.assertNotIn("k123", self.on_terminal("k.log"))
        for whole in (self.on_terminal("k.log", "--all"), self.ptxres("k.log").stdout):
            self.assertEqual(len(re.findall(r"^k\d+  ", whole, re.M)), 400)
        self.ptxres("k.log", "--summary", "--json", code=2)

    def test_a_summary_holds_the_reason_for_no_answer(self):
        text = self.ptxres(
            self.write("k.log", log_block()), "missing.ptx", "--summary", code=2
        ).stdout
        self.assertRegex(text, r"missing.ptx: error: .*\n\nUnanswered: ")

    def test_failures_are_grouped_and_the_worst_are_kept(self):
        self.write(
            "k.log",
            "".join(
                log_block(f"k{i}", 100 + i, arch=arch)
                for i in range(30)
                for arch in ("sm_80", "sm_86")
            ),
        )
        for form in ("text", "markdown"):
            text = self.ptxres("k.log", "--max-regs", 64, "--format", form, code=1).stdout.replace(
                "\\", ""
            )
            self.assertEqual(
                re.findall(r"k(\d+) \[sm_80, sm_86\]: registers", text),
                [str(i) for i in range(10, 30)],
                text,
            )
            self.assertIn("(and 20 more like it)", text)  # Ten kernels on two architectures.
        self.assertEqual(
            self.ptxres("k.log", "--max-regs", 64, "--all", code=1).stdout.count(": registers is"),
            30,
        )
        self.assertEqual(
            self.ptxres(
                "k.log", "--max-regs", 64, "--summary", "--format", "markdown", code=1
            ).stdout.count(": registers is"),
            1,
        )

    def test_a_shortened_name_selects_its_kernel(self):
        self.write("k.log", "".join(log_block(instance(*pair)) for pair in FAMILY))
        self.assertEqual(
            list(self.rows("k.log", "--kernel", "fused_multi_head_attention_forward<.., 72, ..>")),
            [instance(72, 176)],
        )

    def test_no_dynamic_memory_is_not_shown_as_the_same(self):
        self.write("k.log", log_block(arch="sm_80") + log_block(arch="sm_86"))
        self.write("b.toml", '[[budget]]\narch = "sm_80"\ndynamic_smem = 1024\n')
        self.assertRegex(
            self.ptxres("k.log", "--budget", "b.toml").stdout, r"sm_80 +0 +1024 .*\n +sm_86 +0\n"
        )

    @needs("nvcc")
    def test_explain_traces_a_stack_to_its_call(self):
        self.write(
            "k.cu",
            (
                "__global__ void k(float* p) {\n  __shared__ float s[32];\n"
                "  s[threadIdx.x] = sinf(*p);\n  __syncthreads();\n  *p = s[1];\n}\n"
            ),
        )
        text = self.ptxres("explain", "k.cu", "--arch", 80).stdout
        self.assertRegex(text, r"CUDA line\n  s +0 +128 +4 +\S+ +3\n")
        self.assertIn("28 bytes belong to the slow path of sinf", text)

    def test_help_and_suggestions(self):
        self.assertRegex(self.ptxres("tune", "--help").stdout, r"result: text, json\n")
        self.assertIn("did you mean 'explain'", self.ptxres("explian", "k.ptx", code=2).stderr)
        self.assertNotIn("did you mean", self.ptxres("k.ptx", "--zzzzzz", code=2).stderr)


if __name__ == "__main__":
    main()

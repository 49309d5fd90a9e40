"""ptxas runs on parts of a module, and gives the figures of the whole."""

import collections
import shutil

from harness import HEADER, Case, kernel, main, needs
from parts import PADDING, compare, compare_seed


@needs("ptxas")
class Parts(Case):
    def assembled(self, text, *arguments, code=0):
        """The kernels that each run of ptxas was told to assemble; `all` if it was not told."""
        spy = self.dir / "spy"
        if not spy.exists():
            self.script(
                "spy",
                (
                    'case "$*" in *entries*) cat "$5" >>calls;; '
                    f'*input.ptx*) echo -e all >>calls;; esac\nexec {shutil.which("ptxas")} "$@"'
                ),
            )
        self.write("calls", "")
        self.ptxres(
            "--ptxas", spy, self.write("k.ptx", HEADER + text + PADDING), *arguments, code=code
        )
        return sorted(line.split()[-1] for line in (self.dir / "calls").read_text().splitlines())

    def test_random_modules_and_edits(self):
        tally = collections.Counter()
        faults = []
        for seed in range(12):
            arch = ("sm_80", "sm_90")[seed % 2]
            faults += compare_seed(shutil.which("ptxas"), arch, seed, tally)
        self.assertEqual(faults, [])
        self.assertGreater(tally["kernels from parts"], 20)

    def test_only_what_is_wanted_and_new_is_assembled(self):
        a, b, c = (kernel(name, 64) for name in "abc")
        self.assertEqual(
            self.assembled(a + b + c, "--kernel", "b"), ["a", "b"]
        )  # The run for a reads the whole text.
        self.assertEqual(self.assembled(a + b + c, "-j2"), ["a", "c"])
        self.assertEqual(self.assembled(a + b + c), [])
        self.assertEqual(self.assembled(a + kernel("b", 128) + c), ["b"])
        self.assertEqual(
            self.assembled(".extern .shared .align 16 .b8 pool[];\n" + a + b + c, "-j1"), ["all"]
        )

    def test_doubt_or_a_message_means_the_whole(self):
        two = kernel("a", 64) + kernel("b", 64)
        self.assertEqual(self.assembled(".func f() { call f; }\n" + two, "--kernel", "a"), ["all"])
        self.assertEqual(self.assembled(two, "--kernel", "a", "-Xptxas", "-g"), ["all"])
        self.assertEqual(
            self.assembled(two + kernel("c", 60000), "--kernel", "c", code=1), ["a", "all", "c"]
        )
        self.assertIn(
            "all", self.assembled(two + kernel("c", body="nothing.known;"), "--kernel", "a", code=1)
        )

    def test_instructions_that_become_calls_change_every_kernels_bank_4(self):
        registers = (
            ".reg .b64 %a; .reg .f32 %f; .shared .align 16 .b8 s[256]; .shared .b64 done; "
            "ld.param.u64 %a, [p];"
        )
        for arch, instructions in (
            (
                "sm_120",
                (
                    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [%a], "
                    "256, [done];"
                ),
            ),
            (
                "sm_90",
                (
                    "tex.grad.3d.v4.f32.f32 {%f, _, _, _}, [%a, {%f, %f, %f, %f}], {%f, %f, %f, "
                    "%f}, {%f, %f, %f, %f}; st.global.f32 [%a], %f;"
                ),
            ),
        ):
            text = (
                f".version 8.8\n.target {arch}\n.address_size 64\n"
                + kernel("a", 64)
                + kernel("b", body=registers + instructions, params=".param .u64 p")
            )
            tally = collections.Counter()
            path = self.dir / self.write("m.ptx", text + PADDING)
            selections = [["--kernel", "a"], []]
            self.assertEqual(compare(shutil.which("ptxas"), arch, path, tally, selections), [])
            self.assertEqual(tally.total(), 3)

    def test_an_edit_that_breaks_another_kernels_line_information(self):
        rest = (
            kernel("b", body=".loc 1 9 1, function_name $f, inlined_at 1 5 3\n")
            + '.file 1 "k.cu"\n.section .debug_str { $f: .b8 102, 0 }\n'
        )
        self.assembled(kernel("a", body=".loc 1 5 3\n") + rest, "-j2")
        self.assembled(kernel("a", body=".loc 1 6 3\n") + rest, "-j2", code=1)


if __name__ == "__main__":
    main()

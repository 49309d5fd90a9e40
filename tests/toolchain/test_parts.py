"""ptxas runs on parts of a module, and gives the figures of the whole."""

import collections
import shutil

from harness import HEADER, Case, kernel, main, needs
from parts import PADDING, compare_seed


@needs("ptxas")
class Parts(Case):
    def assembled(self, text, *arguments, code=0):
        """The kernels that each run of ptxas was told to assemble; `all` if it was not told."""
        spy = self.dir / "spy"
        if not spy.exists():
            self.script("spy", f'case "$*" in *entries*) cat "$5" >>calls;; *input.ptx*) echo -e all >>calls;; esac\nexec {shutil.which("ptxas")} "$@"')
        self.write("calls", "")
        self.ptxres("--ptxas", spy, self.write("k.ptx", HEADER + text + PADDING), *arguments, code=code)
        return sorted(line.split()[-1] for line in (self.dir / "calls").read_text().splitlines())

    def test_random_modules_and_edits(self):
        tally = collections.Counter()
        self.assertEqual([fault for seed in range(12) for fault in compare_seed(shutil.which("ptxas"), ("sm_80", "sm_90")[seed % 2], seed, tally)], [])
        self.assertGreater(tally["kernels from parts"], 20)

    def test_only_what_is_wanted_and_new_is_assembled(self):
        a, b, c = (kernel(name, 64) for name in "abc")
        self.assertEqual(self.assembled(a + b + c, "--kernel", "b"), ["a", "b"])  # The run for a reads the whole text.
        self.assertEqual(self.assembled(a + b + c, "-j2"), ["a", "c"])
        self.assertEqual(self.assembled(a + b + c), [])
        self.assertEqual(self.assembled(a + kernel("b", 128) + c), ["b"])
        self.assertEqual(self.assembled(".extern .shared .align 16 .b8 pool[];\n" + a + b + c, "-j1"), ["all"])

    def test_doubt_or_a_message_means_the_whole(self):
        two = kernel("a", 64) + kernel("b", 64)
        self.assertEqual(self.assembled(".func f() { call f; }\n" + two, "--kernel", "a"), ["all"])
        self.assertEqual(self.assembled(two, "--kernel", "a", "-Xptxas", "-g"), ["all"])
        self.assertEqual(self.assembled(two + kernel("c", 60000), "--kernel", "c", code=1), ["a", "all", "c"])
        self.assertIn("all", self.assembled(two + kernel("c", body="nothing.known;"), "--kernel", "a", code=1))


if __name__ == "__main__":
    main()

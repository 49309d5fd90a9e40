"""Output destroys nothing, holds nothing of the checkout, and shows what was judged."""

import re

from harness import log_block, main, needs
from proof_inputs import (
    ANY_BLOCK,
    BOUNDED,
    BY_ARGUMENT,
    BY_FLAG,
    BY_THREAD,
    CONSTANT,
    ProofCase,
    static,
)

SOURCE = "__global__ void fixed() {}\n"


class NoFileIsLost(ProofCase):
    def assert_kept(self, name, *arguments):
        before = (self.dir / name).read_bytes()
        done = self.ptxres("--static", *arguments, code=2)
        self.assertEqual((self.dir / name).read_bytes(), before)
        return done.stderr

    def test_an_output_never_replaces_source(self):
        for name in ("fixed.cu", "fixed.cuh", "main.cpp", "other.ptx"):
            self.write(name, static(8) if name.endswith("ptx") else SOURCE)
            for option in ("-o", "--write-baseline"):
                self.assertIn(name, self.assert_kept(name, option, name, self.ptx(static(16))))

    @needs("ptxas")
    def test_an_output_never_replaces_compiled_code(self):
        ptx, cubin, _ = self.assemble(static(16))
        for name in ("a.o", "program", "renamed.json"):
            self.write(name, (self.dir / cubin).read_bytes())
            self.assertIn(name, self.assert_kept(name, "--write-baseline", name, ptx))

    def test_an_output_through_a_link(self):
        self.write("d/fixed.ptx", static(16))
        (self.dir / "report.txt").symlink_to(self.write("d/large.ptx", static(40000)))
        self.assert_kept("d/large.ptx", "d", "--source", "fixed.ptx", "-o", "report.txt")

    def test_ordinary_files_and_earlier_outputs_are_no_obstacle(self):
        self.write("d/fixed.ptx", static(1024))
        self.write("d/fixed.cu", SOURCE)
        self.write("d/CMakeLists.txt", "project(k CUDA)\n")
        self.write("d/README.txt", "Built with ptxas.\n")
        self.write("d/configure.log", "-- Configuring done\n")
        self.write("d/stamp", "")
        gate = ["--static", "d", "--max-smem", "1K"]
        for _ in range(2):
            self.ptxres(*gate, "-o", "d/report.txt")
            self.ptxres(*gate, "--json", "-o", "d/report.json")
            self.ptxres(*gate, "--format", "markdown", "-o", "d/report.md")
            self.ptxres(*gate, "--write-baseline", "d/kernels.json")
        self.assertEqual(len(self.report(*gate)["kernels"]), 1)


class NothingOfTheCheckout(ProofCase):
    def test_a_baseline_from_a_build_folder(self):
        baselines = set()
        for checkout in (self.dir / "one", self.dir / "two"):
            ptx = self.write(checkout / "fixed.ptx", static(16))
            (checkout / "out").mkdir()
            self.ptxres("--static", ptx, "--write-baseline", "b.json", cwd=checkout / "out")
            baselines.add((checkout / "out/b.json").read_text())
        self.assertEqual(len(baselines), 1)

    def test_a_report_with_line_information(self):
        text = static(16).replace("  st.", "  .loc 1 5 0\n  st.")
        ptx = self.ptx(f'{text}.file 1 "{self.dir}/fixed.cu"\n')
        saved = self.ptxres("--static", ptx, "--json").stdout
        self.assertIn('"fixed.cu"', saved)
        self.assertNotIn(str(self.dir), saved)

    def test_no_name_starts_a_workflow_command(self):
        log = self.write("named.log", log_block("::error::kernel", shared=40000))
        ptx = self.write("::error::file.ptx", static(16))
        for command in ([], ["explain"], ["occupancy"], ["--summary"], ["--max-smem", 8]):
            done = self.ptxres(*command, "--static", log, ptx, code=None)
            self.assertRegex(done.stdout, "error.*kernel")
            self.assertNotRegex(done.stdout + done.stderr, r"(?m)^\s*::")


class Verdicts(ProofCase):
    def setUp(self):
        super().setUp()
        self.ptx(static(1024), "small")
        self.ptx(static(40000), "large")
        self.write("small.log", log_block(shared=1024))

    def test_the_status_follows_the_exit_code(self):
        for command, code, status in (
            ("small.ptx", 0, "unchecked"),
            ("small.ptx --max-smem 1K", 0, "passed"),
            ("large.ptx --max-smem 1K", 1, "failed"),
            ("small.log --max-smem 1K", 2, "unanswered"),
            ("small.log --block 2048", 1, "failed"),
            ("small.ptx missing.ptx", 2, "unanswered"),
            ("diff small.ptx large.ptx", 0, "unchecked"),
            ("diff small.ptx large.ptx --fail-on-regression", 1, "failed"),
        ):
            with self.subTest(command):
                arguments = [*command.split(), "--static"]
                self.assertEqual(self.report(*arguments, code=code)["verdict"]["status"], status)
                for form in ("text", "markdown"):
                    text = self.ptxres(*arguments, "--format", form, code=code).stdout.lower()
                    self.assertEqual(bool(re.search(r"\bpassed\b", text)), status == "passed")
                    if status != "unchecked":
                        ending = status.replace("unanswered", "unanswered|not answer")
                        self.assertRegex(text.strip().splitlines()[-1], ending)

    def test_the_counts(self):
        kernels = {"within": BY_THREAD, "over": CONSTANT, "open": BY_ARGUMENT}
        gate = ["--static", "--max-smem", "4K", *map(self.ptx, kernels.values(), kernels)]
        self.assertEqual(
            self.report(*gate, code=2)["verdict"],
            {"status": "unanswered", "within": 1, "over": 1, "open": 1, "allowed": 0},
        )
        self.assertEqual(
            self.report(*gate, "--allow", "lower-bound", code=1)["verdict"],
            {"status": "failed", "within": 1, "over": 1, "open": 0, "allowed": 1},
        )

    def test_the_summary_shows_the_rule_that_binds(self):
        rules = (
            '[[budget]]\nshared_bytes = 19456\n[[budget]]\nkernel = "fixed"\nshared_bytes = 45056'
        )
        budget = self.write("b.toml", rules)
        summary = self.ptxres("--static", "large.ptx", "--budget", budget, "--summary").stdout
        self.assertIn("45056", summary)
        self.assertNotIn("19456", summary)

    def test_the_summary_shows_a_likely_failure(self):
        summary = self.ptxres("--static", self.ptx(BY_FLAG), "--summary").stdout
        self.assertIn("[likely-cannot-launch]", summary)
        self.assertNotRegex(summary, r"(?i)\bpassed\b")


class Marks(ProofCase):
    def marks(self, *arguments):
        """The marks in the table's rows, and those that the text under it explains."""
        text = self.ptxres(*arguments, env={"COLUMNS": "200"}).stdout
        rows, below = re.search(r"(?ms)^kernel .*?\n(.*?)\n\n(.*)", text).groups()
        explained = re.findall(r"(?:^|\s)N?(<=|[@+~?-])N? is ", below)
        return set(re.findall(r"<=|[@+~?-]", rows)), set(explained)

    @needs("ptxas")
    def test_the_footer_explains_the_marks_of_the_table_and_no_others(self):
        seen = set()
        # One table, whose first row has registers and whose second has none.
        mixed = ["--static", "--sort", "registers", self.write("other.log", log_block("other"))]
        for text in (BOUNDED, ANY_BLOCK, BY_ARGUMENT, BY_FLAG, CONSTANT):
            ptx, cubin, log = self.assemble(text)
            for route in ([ptx], [ptx, "--static"], [cubin], [log], [ptx, *mixed]):
                used, explained = self.marks(*route)
                self.assertEqual(explained, used, route)
                seen |= used
        self.assertEqual(seen, {"<=", "@", "+", "~", "?", "-"})

    @needs("ptxas")
    def test_the_occupancy_of_the_best_block_is_marked_as_the_most(self):
        launch = self.rows(self.ptx(ANY_BLOCK))["k"]["launch"]
        self.assertTrue(launch["block_is_best"] and launch["upper_bound"])
        self.assertIn("<=100%", self.ptxres("k.ptx").stdout)
        self.assertNotIn("<=", self.ptxres("k.ptx", "--block", 256).stdout)

    @needs("ptxas")
    def test_a_launch_that_is_not_known_is_not_said_to_work(self):
        for command in ("explain", "occupancy"):
            self.assertNotIn("Launches", self.ptxres(command, self.ptx(BY_ARGUMENT)).stdout)

    @needs("ptxas")
    def test_a_baseline_of_a_cubin_is_not_called_predicted(self):
        _, cubin, _ = self.assemble(static(1024))
        text = self.ptxres(self.saved_forms(cubin)[1]).stdout
        self.assertIn("1024", text)
        self.assertNotIn("predicted from", text)


if __name__ == "__main__":
    main()

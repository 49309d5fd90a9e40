"""The finding rules that no other test raises, and that every rule has a test."""

import json
import re

from harness import HEADER, ROOT, Case, kernel, log_block, main, needs


class Findings(Case):
    def test_every_rule_is_named_in_some_test(self):
        rules = json.loads(self.ptxres("--format", "sarif", self.write("k.log", log_block())).stdout)["runs"][0]["tool"]["driver"]["rules"]
        files = [path for pattern in ("test_*.py", "*_test.cpp", "expected/*") for path in (ROOT / "tests").rglob(pattern)]
        tests = "".join(path.read_text(encoding="utf-8") for path in files)
        untested = [rule["id"] for rule in rules if not re.search(rf"[\"\[]{rule['id']}[\"\]]|Rule::{rule['id'].replace('-', '_')}\b", tests)]
        self.assertEqual(untested, [])

    def test_a_binary_with_no_device_code(self):
        report = self.report("/bin/sh", self.write("k.log", log_block()))
        self.assertEqual(self.finding(report, "no-device-code")["file"], "/bin/sh")

    def test_a_selector_that_selects_nothing(self):
        self.write("k.log", log_block())
        for options, named in ((["--kernel", "k", "--kernel", "j*"], "--kernel j*"), (["--arch", "80,90"], "--arch sm_90"), (["--log", "k.log"], "--log k.log")):
            self.assertEqual(self.finding(self.report("k.log", *options), "unused-selector")["message"], named + " selects no kernel")

    def test_an_old_sum_with_two_meanings(self):
        report = self.report(self.write("k.log", "ptxas info : Compiling entry function 'k'\nptxas info : Used 9 registers, 40+16 bytes smem\n"))
        self.assertIn("is 40 in CUDA 2 and 56 later", self.finding(report, "ambiguous-figure")["message"])

    def test_what_the_toolchain_says_keeps_its_severity(self):
        report = self.report(self.write("k.log", "ptxas warning : Unresolved extern variable 'v'\nptxas info    : Advisory: use less\n" + log_block()))
        self.assertEqual(self.finding(report, "toolchain-warning")["line"], 1)
        self.assertEqual(self.finding(report, "toolchain-note")["line"], 2)

    def test_a_gap_with_no_known_cause(self):
        self.write("k.log", log_block(shared=48).replace("360", "352"))
        report = self.report(self.write("k.ptx", HEADER + kernel(shared=40)), "--log", "k.log")
        self.assertIn("predicted as 40 but measured as 48", self.finding(report, "prediction-mismatch")["message"])

    def test_parameters_and_constants_over_their_limits(self):
        report = self.report("--static", self.write("k.ptx", HEADER + ".const .b8 c[65537];" + kernel(params=".param .b8 p[4353]")), code=1)
        self.assertEqual([self.finding(report, rule)["limit"] for rule in ("param-limit", "const-limit")], [4352, 65536])

    @needs("ptxas")
    def test_a_baseline_that_lacks_a_figure(self):
        self.ptxres("--static", self.write("k.ptx", HEADER + kernel()), "--write-baseline", "base.json")
        findings = self.report("k.ptx", "--baseline", "base.json")["findings"]
        self.assertIn(("unchecked-figure", "registers"), [(finding["rule"], finding["metric"]) for finding in findings])

    def test_a_shared_memory_budget_on_a_log(self):
        self.assertEqual(self.finding(self.report(self.write("k.log", log_block()), "--max-smem", "1K", code=2), "lower-bound")["severity"], "error")

    def test_a_baseline_of_another_architecture(self):
        self.ptxres(self.write("old.log", log_block(arch="sm_80")), "--write-baseline", "base.json")
        report = self.report(self.write("new.log", log_block(arch="sm_75")), "--baseline", "base.json", code=2)
        self.assertIn("it is for sm_80, and this run for sm_75", self.finding(report, "baseline-mismatch")["message"])


if __name__ == "__main__":
    main()

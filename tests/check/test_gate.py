"""Budgets, baselines and diffs, and each way in which they could pass by accident."""

import json
import resource
import subprocess

from harness import HEADER, PTXRES, ROOT, Case, kernel, log_block, main, needs

RECURSIVE = HEADER + ".func r() { call r; ret; }\n" + kernel(body="call r;")


def without_new_fields(after, before):
    return {key: without_new_fields(after[key], before[key]) for key in before} if isinstance(before, dict) else after


class Budgets(Case):
    def check_edge(self, *flags):
        self.ptxres(*flags, "--max-smem", "4K", self.write("k.ptx", HEADER + kernel(shared=4096)))
        finding = self.finding(self.report(*flags, "--max-smem", "4K", self.write("k.ptx", HEADER + kernel(shared=4097)), code=1), "budget")
        self.assertEqual((finding["metric"], finding["value"], finding["limit"], finding["row"]), ("total_shared_bytes", 4097, 4096, 0))
        self.assertIn("by 1: tile (4097)", finding["message"])

    def test_equal_passes_and_one_more_fails(self):
        self.check_edge("--static")
        self.check_edge("--ptxas", "/no/such/ptxas")

    @needs("ptxas")
    def test_the_same_with_ptxas(self):
        self.check_edge("--require-ptxas")

    def test_sm_13_counts_parameters_and_system_bytes(self):
        self.write("k.ptx", ".version 1.4\n.target sm_13\n.entry k(.param .u64 p) { .shared .u32 x[8704]; }")
        self.assertEqual(
            self.finding(self.report("--static", "k.ptx", code=1), "shared-limit")["message"],
            f"static shared memory is {8704 * 4 + 8 + 16} bytes, over the 16384 limit of sm_13 by 18456: "
            "x (8704 x 4 = 34816) + p (8) + system (16) = 34840; make the arrays smaller",
        )

    def test_the_last_matching_rule_wins_and_the_command_line_applies_too(self):
        self.write("src/k.log", log_block("_Z4gemmPf", shared=2000) + log_block("_Z4copyPf", shared=1000) + log_block("_Z4gemmPf", shared=1500, arch="sm_90a"))
        self.write("b.toml", '[[budget]]\nshared_bytes = "1K"\n[[budget]]\nkernel = "gem*"\narch = "a100"\npath = "*.log"\nshared_bytes = 2000\n')
        self.assertEqual(self.finding(self.report("src/k.log", "--budget", "b.toml", code=1), "budget")["row"], 2)
        self.ptxres("src/k.log", "--budget", "b.toml", "--arch", "80")
        self.ptxres("src/k.log", "--budget", "b.toml", "--arch", "80", "--max-static-smem", "1999", code=1)

    def test_a_path_takes_either_kind_of_slash(self):
        self.write("src/k.log", log_block(shared=2000))
        for glob in ("src/*.log", r"src\*.log"):
            self.write("b.toml", f"[[budget]]\npath = '{glob}'\nshared_bytes = 1999\n")
            self.finding(self.report("src/k.log", "--budget", "b.toml", code=1), "budget")

    def test_exact_names_and_globs_take_effect_in_the_files_order(self):
        self.write("k.log", log_block("_ZN2ns4gemmEPf", registers=40))
        rules = [f'[[budget]]\nkernel = "{name}"\nregisters = {limit}\n' for name, limit in (("gemm", 10), ("g*", 20), ("ns::gemm", 30))]
        for turn, limit in enumerate((30, 10, 20)):
            self.write("b.toml", "".join(rules[turn:] + rules[:turn]))
            self.assertEqual(self.finding(self.report("k.log", "--budget", "b.toml", code=1), "budget")["limit"], limit)

    def test_a_budget_file_sets_the_launch(self):
        self.write("k.log", log_block(registers=64))
        # 64 registers allow 1024 threads per SM, of sm_80's 2048.
        for share, code in (('"50%"', 0), ("0.51", 1)):
            self.write("b.toml", f'[[budget]]\nblock = "16x16"\ndynamic_smem = "1K"\nmin_occupancy = {share}\n')
            row = self.rows("k.log", "--budget", "b.toml", code=code)["k"]
            self.assertEqual((row["launch"]["blocks_per_sm"], row["usage"]["total_shared_bytes"]), (4, 1024))

    def test_mistakes_in_a_budget_file(self):
        cases = {"[[budget]]\nregistres = 3": "b.toml:2:1: error: unknown key 'registres'; did you mean 'registers'?",
                 '[[budget]]\n\nshared_bytes = "4 kilos"': "b.toml:3:16: error: '4 kilos' is not a size",
                 'deny = ["spils"]': "did you mean 'spills'?", "[budget]": "double brackets", "": "would check nothing"}
        for text, message in cases.items():
            self.assertIn(message, self.ptxres(self.write("k.log", log_block()), "--budget", self.write("b.toml", text), code=2).stderr)

    def test_a_rule_that_matches_nothing_is_reported(self):
        rule = '[[budget]]\nkernel = "renamed"\nregisters = 1\n'
        self.write("k.log", log_block())
        self.assertEqual(self.finding(self.report("k.log", "--budget", self.write("b.toml", rule), code=1), "unused-budget")["line"], 1)
        self.ptxres("k.log", "--budget", self.write("b.toml", 'deny = ["unused-budget"]\n' + rule), code=1)
        self.assertEqual(self.report("k.log", "--budget", "b.toml", "--allow", "unused-budget")["findings"], [])

    def test_a_lower_bound_fails_when_over_and_is_otherwise_open(self):
        body = ".reg .b32 %a, %d; st.shared.u8 [d], 1; ld.param.u32 %a, [n]; mov.u32 %d, d; add.u32 %a, %a, %d; st.shared.u8 [%a], 1;"
        self.write("k.ptx", HEADER + ".extern .shared .b8 d[];" + kernel(shared=16, body=body, params=".param .u32 n"))
        self.finding(self.report("--static", "k.ptx", "--max-smem", "17", code=2), "lower-bound")  # 16 static bytes, and the one that it is sure to store.
        self.ptxres("--static", "k.ptx", "--max-smem", "16", code=1)
        self.ptxres("--static", "k.ptx", "--max-smem", "17", "--deny", "lower-bound", code=1)
        self.assertEqual(self.report("--static", "k.ptx", "--max-smem", "20", "--dynamic-smem", "4")["findings"], [])

    def test_rows_that_top_hides_are_still_checked(self):
        self.write("k.log", log_block("big", shared=900) + log_block("busy", registers=99))
        self.assertEqual(list(self.rows("k.log", "--sort", "shared_bytes", "--top", "1", "--max-regs", "64", code=1)), ["big"])


class Baselines(Case):
    def setUp(self):
        super().setUp()
        self.ptxres(self.write("old.log", log_block(registers=40, shared=1000, spills=8)), "--write-baseline", "base.json")

    def gate(self, log, *flags, code):
        return self.report(self.write("new.log", log), "--baseline", "base.json", *flags, code=code)

    def test_what_is_in_it_is_tolerated_and_growth_is_not(self):
        self.assertEqual(self.gate(log_block(registers=40, shared=1000, spills=8), code=0)["findings"], [])
        self.assertEqual(self.finding(self.gate(log_block(registers=41, shared=1000, spills=8), code=1), "regression")["metric"], "registers")
        self.finding(self.gate(log_block(registers=39, shared=1000, spills=8), code=0), "improvement")

    def test_tolerances(self):
        grown = log_block(registers=42, shared=1050, spills=8)
        self.gate(grown, "--tolerance", "registers=2", "--tolerance", "shared_bytes=5%", code=0)
        self.gate(grown, "--tolerance", "registers=1", "--tolerance", "shared_bytes=5%", code=1)
        self.gate(grown, "--tolerance", "registers=2", "--tolerance", "shared_bytes=4.9%", code=1)

    def test_an_allowed_new_kernel_fails_only_if_it_spills(self):
        same = log_block(registers=40, shared=1000, spills=8)
        self.finding(self.gate(same + log_block("fresh"), code=1), "new-kernel")
        self.gate(same + log_block("fresh"), "--allow", "new-kernel", code=0)
        self.assertEqual(self.finding(self.gate(same + log_block("fresh", spills=4), "--allow", "new-kernel", code=1), "regression")["kernel"], "fresh")

    def test_same_named_kernels_pair_by_file_or_say_that_they_cannot(self):
        self.ptxres(self.write("a/x.log", log_block(shared=100)), self.write("a/y.log", log_block(shared=200)), "--write-baseline", "base.json")
        self.ptxres(self.write("b/y.log", log_block(shared=200)), self.write("b/x.log", log_block(shared=100)), "--baseline", "base.json")
        self.ptxres(self.write("b/y.log", log_block(shared=100)), self.write("b/x.log", log_block(shared=200)), "--baseline", "base.json", code=1)
        self.finding(self.gate(log_block(shared=200) + log_block(shared=100), code=0), "ambiguous-pairing")

    def test_a_change_of_toolchain_is_pointed_out(self):
        report = self.report("old.log")
        for name, version in (("a.json", "12.8.93"), ("b.json", "13.0.88")):
            report["modules"][0]["toolchain"] = {"tool": "ptxas", "version": version}
            self.write(name, json.dumps(report))
        self.assertIn("from 12.8.93 to 13.0.88", self.finding(self.report("b.json", "--baseline", "a.json"), "toolchain-changed")["message"])

    def test_diff_traces_a_change_to_its_variable_worst_first(self):
        self.write("a.ptx", HEADER + kernel("mild", 100) + kernel("bad", 4096) + kernel("gone"))
        self.write("b.ptx", HEADER + kernel("mild", 101) + kernel("bad", 5120) + kernel("fresh"))
        self.assertIn("+1024 shared: `tile` grew from 4096 to 5120", self.ptxres("diff", "--static", "a.ptx", "b.ptx").stdout)
        diff = self.report("diff", "--static", "a.ptx", "b.ptx", "--fail-on-regression", code=1)
        self.assertEqual([[row["name"] for row in diff[key]] for key in ("changed", "added", "removed")], [["bad", "mild"], ["fresh"], ["gone"]])
        self.ptxres("diff", "--static", "b.ptx", "a.ptx", "--fail-on-regression")

    def test_files_of_schema_version_1_still_open_whole(self):
        stored = ROOT / "tests/check/stored"
        saved = json.loads((stored / "report-1.json").read_text())
        for before, after in zip(saved["kernels"], self.report(stored / "report-1.json")["kernels"], strict=True):
            before["launch"]["upper_bound"] |= before["launch"]["block_is_best"]  # The best block is a guess.
            if before["measured"]["source"] == "log":  # A log does not show dynamic shared memory.
                before["lower_bounds"].insert(0, "total_shared_bytes")
            self.assertEqual(without_new_fields(after, before), before)
        report = self.report(stored / "report-1.json", "--baseline", stored / "baseline-1.json", "--budget", stored / "budget-1.toml")
        self.assertEqual([finding for finding in report["findings"] if finding["severity"] != "note"], [])


class NoPassByAccident(Case):
    def unanswered(self, rule, *arguments):
        report = self.report(*arguments, code=2)
        self.assertIn(rule, [finding["rule"] for finding in report["findings"]])
        return report

    def test_no_kernels(self):
        self.assertEqual(self.unanswered("no-kernels", "--static", self.write("k.ptx", HEADER))["kernels"], [])
        self.unanswered("no-kernels", self.write("k.log", log_block()), "--kernel", "other")
        self.unanswered("no-kernels", "k.log", "--arch", "sm_90")

    def test_an_unknown_or_estimated_figure(self):
        self.write("k.ptx", HEADER + kernel())
        self.assertIn("only ptxas knows it", self.ptxres("--static", "k.ptx", "--max-regs", "32", code=2).stderr)
        self.unanswered("unknown-figure", "--static", "k.ptx", "--max-stack", "1K")
        self.unanswered("unknown-figure", "--static", "k.ptx", "--min-occupancy", "1%")
        self.unanswered("unknown-figure", self.write("cut.log", log_block() + log_block("last").rsplit("ptxas", 1)[0]), "--max-regs", "99")

    @needs("ptxas")
    def test_an_unbounded_stack(self):
        report = self.unanswered("unknown-figure", self.write("k.ptx", RECURSIVE), "--max-stack", "1M")
        self.assertIsNone(report["kernels"][0]["usage"]["stack_bytes"])
        self.finding(report, "unbounded-stack")

    def test_a_baseline_that_checks_nothing(self):
        self.ptxres(self.write("k.log", log_block()), "--write-baseline", "base.json")
        self.unanswered("bad-input", "k.log", "--baseline", "missing.json")
        self.unanswered("baseline-mismatch", self.write("other.log", log_block("other")), "--baseline", "base.json")
        self.unanswered("unknown-figure", "--static", self.write("k.ptx", HEADER + kernel()), "--baseline", "base.json")
        self.write("newer.json", '{"schema_version": 3, "kernels": []}')
        self.assertIn("upgrade ptxres", self.ptxres("k.log", "--baseline", "newer.json", code=2).stderr)

    def test_an_incomplete_run_writes_no_baseline(self):
        self.ptxres(self.write("k.log", log_block()), "missing.ptx", "--write-baseline", self.write("base.json", "old"), code=2)
        self.assertEqual((self.dir / "base.json").read_text(), "old")

    def test_a_full_disk(self):
        self.assertIn("No space left", self.ptxres(self.write("k.log", log_block()), "-o", "/dev/full", code=2).stderr)
        for option in ("-o", "--write-baseline"):
            done = subprocess.run([PTXRES, "--json", "k.log", option, self.write("kept.json", "old")], cwd=self.dir, capture_output=True, check=False,
                                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
            self.assertEqual((done.returncode, (self.dir / "kept.json").read_text()), (2, "old"))
        self.assertEqual(list(self.dir.glob(".ptxres*")), [])


if __name__ == "__main__":
    main()

"""Bad input, awkward files and extreme sizes."""

import json
import os
import pty
import subprocess

from harness import HEADER, PTXRES, SAMPLES, Case, kernel, log_block, main, needs

GOOD = HEADER + "// caf\u00e9\n" + kernel(shared=4000)


def saved_forms(text):
    return {
        "crlf": text.replace("\n", "\r\n").encode(),
        "cr": text.replace("\n", "\r").encode(),
        "bom": text.encode("utf-8-sig"),
        "utf-16": text.replace("\n", "\r\n").encode("utf-16"),
        "utf-16 big-endian": ("\ufeff" + text).encode("utf-16-be"),
        "utf-16 without a mark": text.encode("utf-16-le"),
        "latin-1": text.encode("latin-1"),
        "trailing nul": text.encode() + b"\0",
    }


class BadInput(Case):
    def test_each_fault_is_located(self):
        cases = {
            "": "1:1: error: the file is empty",
            "int main() {}\n": "1:1: error: not PTX",
            HEADER + ".entry k() {\n  ld.u32 %r, [": "5:15: error: expected ';', but the file ends",
            HEADER + ".const .align 3 .b8 c[4];": "4:15: error: .align must be a power of two, not 3",
            HEADER + ".const .u64 c[4611686018427387904];": "4:15: error: this array's size overflows 64 bits",
            HEADER + ".const .b8 c[99999999999999999999];": "4:14: error: this number overflows 64 bits",
            HEADER + ".const .b8 c[9223372036854775808], d[9223372036854775808];": "4:36: error: with this variable, the total",
            HEADER + "#define N 4\n": "4:1: error: a preprocessor directive, which can change the result; run cpp",
            HEADER + "/* open": "4:1: error: this comment has no end",
            HEADER + ".entry k() " + "{" * 2000: "4:1012: error: blocks are nested more than 1000 deep",
            HEADER + ".const .b8 " + "n" * 70000 + ";": "4:12: error: a name of more than 65536 bytes",
        }
        for text, message in cases.items():
            with self.subTest(message):
                errors = self.ptxres("--static", self.write("bad.ptx", text), code=2).stderr
                self.assertIn("bad.ptx:" + message, errors)
                self.assertRegex(errors, r"\n *\^\n")
                self.assertLess(max(map(len, errors.splitlines()[1:])), 90)

    def test_one_bad_file_loses_no_other(self):
        report = self.report("--static", "missing.ptx", self.write("notes.txt", "hello"), self.write("k.ptx", GOOD), code=2)
        self.assertEqual([row["usage"]["shared_bytes"] for row in report["kernels"]], [4000])
        self.assertEqual([finding["file"] for finding in report["findings"]], ["missing.ptx", "notes.txt"])

    def check_forms(self, name, text, *arguments):
        clean = self.ptxres("--json", *arguments, self.write(name, text)).stdout
        for form, content in saved_forms(text).items():
            with self.subTest(form):
                self.assertEqual(self.ptxres("--json", *arguments, self.write(name, content)).stdout, clean)
        return json.loads(clean)["kernels"][0]

    @needs("ptxas")
    def test_ptx_as_people_save_it(self):
        self.assertEqual(self.check_forms("My Kernel.PTX", GOOD)["measured"]["shared_bytes"], 4000)

    def test_logs_and_budgets_as_people_save_them(self):
        self.assertEqual(self.check_forms("build.txt", log_block(shared=12))["measured"]["shared_bytes"], 12)
        for form, content in saved_forms('[[budget]]\nshared_bytes = "3k"\n').items():
            with self.subTest(form):
                self.ptxres("--static", self.write("k.ptx", GOOD), "--budget", self.write("b.toml", content), code=1)

    def test_accents_in_a_budget_file(self):
        self.write("b.toml", '# \u00e9\n[[budget]]\npath = "caf\u00e9.ptx"\nshared_bytes = 1\nreason = \'\u00e9t\u00e9\'\n')
        self.assertIn("\u00e9t\u00e9", self.ptxres("--static", self.write("caf\u00e9.ptx", GOOD), "--budget", "b.toml", code=1).stderr)

    def test_standard_input(self):
        self.assertEqual(self.rows("--static", "-", stdin=GOOD)["k"]["path"], "<stdin>")
        self.assertEqual(self.rows("-", stdin="[ 50%] Building\n" + log_block(registers=77))["k"]["usage"]["registers"], 77)

    def test_usage_errors_print_no_report(self):
        cases = {
            ("--max-smen", "1"): "did you mean '--max-smem'?",
            ("--max-smem", "lots"): "'lots' is not a size",
            ("--arch", "sm_99"): "unknown architecture",
            ("--baseline", ""): "needs a value",
            ("--allow", "bad-input"): "cannot be allowed",
            ("--static", "--require-ptxas"): "contradict",
            ("--listing",): "does not apply",
        }
        for arguments, message in cases.items():
            done = self.ptxres(SAMPLES / "tile.ptx", *arguments, code=2)
            self.assertEqual(done.stdout, "")
            self.assertIn(message, done.stderr)


class Extremes(Case):
    def test_a_chain_of_100000_calls(self):
        chain = "".join(f".func f{i}() {{ call f{i - 1}; ret; }}\n" for i in range(1, 100_000))
        self.write("k.ptx", HEADER + ".func f0() { .shared .b8 deep[77]; ret; }\n" + chain + kernel(body="call f99999;"))
        row = self.rows("--static", "k.ptx")["k"]
        self.assertEqual((row["usage"]["shared_bytes"], len(row["callees"])), (77, 100_000))

    def test_a_line_of_100_megabytes(self):
        self.assertIn("k", self.rows("--static", self.write("k.ptx", HEADER + "//" + "x" * 10**8 + "\n" + kernel())))
        self.assertIn("k", self.rows(self.write("k.log", "x" * 10**8 + "\n" + log_block())))

    def test_a_symlink_loop(self):
        self.write("tree/k.ptx", GOOD)
        os.symlink("..", self.dir / "tree/up")
        os.symlink("self", self.dir / "tree/self")
        self.assertEqual(len(self.report("--static", "tree")["kernels"]), 1)
        self.assertIn("symbolic links", self.ptxres("tree/self", code=2).stderr)

    def test_a_broken_link_to_compiled_code_is_an_error(self):
        self.write("tree/k.ptx", GOOD)
        os.symlink("gone", self.dir / "tree/lost.PTX")
        self.assertEqual(self.finding(self.report("--static", "tree", code=2), "bad-input")["file"], "tree/lost.PTX")

    def test_kernels_that_all_reach_everything(self):
        # 3,200 kernels each reach 3,200 functions: 10,240,000 in all.
        functions = "".join(f".func f{i}() {{}}\n" for i in range(3200)) + ".func g() {" + "".join(f"call f{i};" for i in range(3200)) + "}\n"
        self.write("k.ptx", HEADER + functions + "".join(kernel(f"k{i}", body="call g;") for i in range(3200)))
        self.assertRegex(self.ptxres("--static", "k.ptx", code=2).stderr, r"k.ptx:\d+:17: error: .* more than 10000000 callees")
        self.assertEqual(len(self.rows("--static", "k.ptx", "--kernel", "k7")["k7"]["callees"]), 3201)

    def test_too_many_declarations_or_values(self):
        cases = {
            "k.ptx": (HEADER + ".entry k() { .local .u8 " + "a," * 2_000_000 + "a; }", "k.ptx:4:4000025: error: more than 2000000 declarations"),
            "k.json": ('{"schema_version": 1, "kernels": [' + "0," * 10_000_000 + "0]}", "error: JSON of more than 10000000 values"),
            "k.log": (log_block("n" * 65537), "k.log:1: error: a name of more than 65536 bytes"),
        }
        for name, (text, message) in cases.items():
            self.assertIn(message, self.ptxres("--static", self.write(name, text), code=2).stderr)

    def test_faults_anywhere_in_a_saved_report_are_located(self):
        row = '{"name": "k", "usage": {"registers": 1}}'

        def errors(*rows, tail="", code=2):
            self.write("r.json", '{"schema_version": 1, "kernels": [\n' + ",\n".join(rows) + "\n]" + tail + "}")
            return self.ptxres("r.json", code=code).stderr

        self.assertEqual(errors(*[row] * 5, tail=', "note": ["kernels", [1, 2, 3]]', code=0), "")
        for place in range(5):
            rows = [row] * 5
            rows[place] = row.replace("1", "?")
            self.assertIn(f"r.json:{place + 2}:{row.index('1') + 1}: error: not valid JSON", errors(*rows))
            rows[place] = row.replace("1", "true")
            self.assertIn(f".kernels[{place}].usage.registers must be", errors(*rows))
        bad_range = '{"name": "k", "usage": {}, "ranges": {"registers": {"least": "x"}}}'
        self.assertIn(".kernels[0].ranges.registers.least must be", errors(bad_range))
        self.assertIn("r.json:7:2: error: not valid JSON", errors(*[row] * 5, tail="?"))
        self.assertIn("not valid JSON", errors(row, row, row, ""))

    def test_dots_in_a_budget_files_strings_are_no_nesting(self):
        self.write("b.toml", "[[budget]]\nshared_bytes = 1\npath = [" + '"other.ptx", ' * 1001 + '"k.ptx"]\n')
        self.ptxres("--static", self.write("k.ptx", GOOD), "--budget", "b.toml", code=1)

    def test_a_long_path_fits_the_terminal(self):
        text = self.ptxres("--static", self.write("folder/" * 20 + "k.ptx", GOOD), env={"COLUMNS": "80"}).stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertIn("/k.ptx, sm_80", text)

    def test_deep_json_and_toml_are_refused(self):
        self.assertIn("nested more than", self.ptxres(self.write("r.json", '{"a":' + "[" * 10**6), code=2).stderr)
        self.write("k.ptx", GOOD)
        for text in ("a" + ".a" * 200_000 + " = 1", "a = " + "[" * 200_000, "a = " + ("{b = 1, a" + ".a" * 900 + " = ") * 200 + "1" + "}" * 200):
            self.assertIn("b.toml:1:", self.ptxres("--static", "k.ptx", "--budget", self.write("b.toml", text), code=2).stderr)

    def test_a_closed_pipe_keeps_the_exit_code(self):
        self.write("k.ptx", HEADER + "".join(kernel(f"k{i}", shared=8) for i in range(2000)))
        for budget, code in (("8", 0), ("7", 1)):
            reader, writer = os.pipe()
            os.close(reader)
            done = subprocess.run([PTXRES, "--static", "--json", "--max-smem", budget, "k.ptx"], cwd=self.dir, stdout=writer, stderr=subprocess.PIPE, check=False)
            os.close(writer)
            self.assertEqual(done.returncode, code)
            self.assertNotIn(b"pipe", done.stderr)

    def test_control_characters_reach_neither_terminal_nor_json(self):
        self.write("k.log", log_block("a\x07b\x9b\u202e").encode() + b"ptxas warning : bad \xff\x1b]0;title\x07\n")
        for command in ([], ["explain"]):
            done = self.ptxres(*command, "k.log")
            self.assertNotRegex(done.stdout + done.stderr, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
        self.assertIn("bad \ufffd", self.report("k.log")["findings"][0]["message"])

    def test_colour_is_for_terminals_without_no_color(self):
        def on_terminal(**settings):
            reader, writer = pty.openpty()
            subprocess.run([PTXRES, "--static", SAMPLES / "staged.ptx"], stdout=writer, env={**self.env, "TERM": "xterm", **settings}, check=True)
            text = os.read(reader, 65536)
            os.close(reader)
            os.close(writer)
            return text

        self.assertIn(b"\x1b[", on_terminal())
        self.assertNotIn(b"\x1b[", on_terminal(NO_COLOR="1"))


if __name__ == "__main__":
    main()

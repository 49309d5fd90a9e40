"""The whole output of the program, for each command in expected/*.txt.

A file's first line is the command; the rest is its output and exit code. These pin the wording and
the layout, and other tests pin the figures. `tests/run --update` rewrites them.
"""

from harness import PTXRES, ROOT, UPDATE, Case, main


class WholeOutput(Case):
    def test_each_command(self):
        files = sorted((ROOT / "tests/cli/expected").glob("*.txt"))
        self.assertTrue(files)
        for path in files:
            with self.subTest(path.name):
                command = path.read_text(encoding="utf-8").partition("\n")[0]
                script = f'ptxres() {{ "$PTXRES" "$@"; }}; exec 2>&1; {command[2:]}'
                done = self.run_tool("bash", "-c", script, cwd=ROOT, env={"COLUMNS": "80", "PTXRES": PTXRES}, code=None)
                actual = f"{command}\n{done.stdout}[exit {done.returncode}]\n"
                if UPDATE:
                    path.write_text(actual, encoding="utf-8")
                self.assertEqual(actual, path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()

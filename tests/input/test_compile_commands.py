"""A compile command's launchers, environment and dependency flags."""

import json

from harness import Case, main, needs

SOURCE = """__global__ void k(int* p) {
  __shared__ int s[ROWS];
  s[*p] = 1;
  __syncthreads();
  *p = s[threadIdx.x];
}
"""
RECORDER = """printf '%s\\n' "$@" > arguments; echo "$CPATH|$LD_PRELOAD" > variables; exit 1"""


class Commands(Case):
    def database(self, command):
        self.write("k.cu", SOURCE)
        entry = {"directory": str(self.dir), "file": "k.cu", "command": f"{command} -c k.cu"}
        return self.write("compile_commands.json", json.dumps([entry]))

    def flags(self, command, **env):
        """What a stand-in for nvcc is given before the source file."""
        nvcc = self.script("bin/nvcc", RECORDER)
        (self.dir / "arguments").unlink(missing_ok=True)
        self.ptxres(self.database(command), "--nvcc", nvcc, env=env, code=2)
        words = (self.dir / "arguments").read_text().splitlines()
        return words[: words.index("k.cu")]

    def test_flags_in_an_assignment(self):
        assignments = "NVCC_PREPEND_FLAGS=-DA NVCC_APPEND_FLAGS='-DC -DD=/d'"
        for launcher in ("", "env", "/usr/bin/env -u X --", "cmake -E env --unset=X", "env - env"):
            for separator in ("", "ccache"):
                command = f"{launcher} {assignments} {separator} nvcc -DB"
                self.assertEqual(self.flags(command), ["-DA", "-DB"], command)
                self.assertIn("k.cu\n-DC\n-DD=/d\n", (self.dir / "arguments").read_text())

    def test_a_command_can_replace_or_unset_our_own_variable(self):
        for launcher, expected in (
            ("cmake -E env OTHER=1 --", ["-DOURS"]),
            ("NVCC_PREPEND_FLAGS=-DITS", ["-DITS"]),
            ("NVCC_PREPEND_FLAGS=", []),
            ("env -u NVCC_PREPEND_FLAGS", []),
            ("env -uNVCC_PREPEND_FLAGS", []),
            ("env -i", []),
            ("NVCC_PREPEND_FLAGS=-DITS cmake -E env --unset=NVCC_PREPEND_FLAGS", []),
        ):
            flags = self.flags(f"{launcher} nvcc", NVCC_PREPEND_FLAGS="-DOURS")
            self.assertEqual(flags, expected, launcher)

    def test_only_variables_that_shape_the_code_reach_nvcc(self):
        self.flags("CPATH=headers LD_PRELOAD=missing.so nvcc", LD_PRELOAD="")
        self.assertEqual((self.dir / "variables").read_text(), "headers|\n")

    def test_what_cannot_be_replayed_is_not_passed_over(self):
        for command, words in (
            ("PTXAS_FLAGS=-O0 nvcc", "sets PTXAS_FLAGS"),
            ("env --chdir=other nvcc", "cannot tell what env makes"),
            ("'NVCC_APPEND_FLAGS=$MORE -DA' nvcc", "to a shell"),
            ("nvcc -forward-unknown-to-host-compiler '-Wp,-DA>b'", "to a shell"),
        ):
            self.assertIn(words, self.ptxres(self.database(command), code=2).stderr)

    def test_dependency_flags_are_dropped_and_their_neighbours_kept(self):
        for flags, expected in (
            ("-Wp,-MD,k.d '-DT=list<int>'", ["-DT=list<int>"]),
            ("-Wp,-DA,-MMD,k.d,-MP,-MT,k.o,-DB", ["-Wp,-DA,-DB"]),
            ("-Wp,-MD -Wp,k.d -MFk.d -DA", ["-DA"]),
            ("-Xpreprocessor -MD -Xpreprocessor k.d -DA", ["-DA"]),
            (r"-Xcompiler '-Wp\,-MD\,k.d,-fPIC'", ["-Xcompiler", "-fPIC"]),
            ("""--compiler-options='"-Wp,-MD,my k.d"'""", []),
            ("-Xcompiler -MD,-MF -Xcompiler k.d -Xcompiler -O2", ["-Xcompiler", "-O2"]),
            ("-Xcompiler '-MMD -MF k.d -O2'", ["-Xcompiler", "-O2"]),
            ("""-Xcompiler '"-I/my-Mac/a b"'""", ["-Xcompiler", '"-I/my-Mac/a b"']),
        ):
            self.assertEqual(self.flags(f"nvcc {flags}"), expected, flags)

    @needs("nvcc")
    def test_nvcc_writes_nothing_into_the_tree(self):
        flags = r"""-Wp,-MMD,bare.d -Xcompiler '-Wp\,-MD\,listed.d\,-DROWS=N,"-DTEXT=a, b"'"""
        nvcc = "cmake -E env NVCC_APPEND_FLAGS=-DN=30 nvcc -forward-unknown-to-host-compiler"
        (row,) = self.report(self.database(f"{nvcc} {flags}"))["kernels"]
        self.assertEqual(row["usage"]["shared_bytes"], 30 * 4)
        self.assertEqual(list(self.dir.glob("*.d")), [])

    @needs("nvcc")
    def test_the_host_compilers_response_file(self):
        self.write("host.rsp", "-DROWS=30 -MD -MF rows.d -save-temps=cwd -fopt-info-vec=vec.txt")
        database = self.database("nvcc -Xcompiler @host.rsp")
        before = set(self.dir.glob("*.*"))
        (row,) = self.report(database)["kernels"]
        self.assertEqual(row["usage"]["shared_bytes"], 30 * 4)
        self.assertEqual(set(self.dir.glob("*.*")), before)


if __name__ == "__main__":
    main()

"""Ways in which a gate could pass, or fail, for the wrong reason."""

import json
import re
import struct
import subprocess

from harness import HEADER, PTXRES, Case, kernel, log_block, main, needs

STACK = ".local .b8 l[800]; .reg .b64 %a; cvta.local.u64 %a, l; st.global.u64 [%a], %a;"
USED = (
    "ptxas info    : Used 12 registers, used 1 barriers, 800 bytes cumulative stack size, "
    "40000 bytes smem, 364 bytes cmem[0]\n"
)
START = log_block().rsplit("ptxas", 1)[0]


def fatbin(kind):
    entry = struct.pack("<HHIQ12xI", kind, 0x101, 64, 8, 90).ljust(72, b"\0")
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def archive(members):
    return b"!<arch>\n" + b"".join(
        f"{name + '/':48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


class Sources(Case):
    @needs("ptxas")
    def test_a_log_that_refuses_the_kernel_refuses_it_beside_its_ptx(self):
        self.write(
            "k.log",
            self.run_tool(
                "ptxas",
                "-v",
                "-arch=sm_80",
                self.write("k.ptx", HEADER + kernel(shared=60000)),
                code=None,
            ).stderr,
        )
        self.ptxres("k.ptx", "--log", "k.log", "--json", "-o", "saved.json", code=1)
        self.assertEqual(
            self.finding(self.report("saved.json", code=1), "shared-limit")["limit"], 49152
        )

    def test_a_stale_log(self):
        self.write("k.log", log_block(shared=1024).replace("360", "352"))
        self.write("k.ptx", HEADER + kernel(shared=40000))
        self.ptxres("k.ptx", "--log", "k.log", "--json", "-o", "saved.json")
        self.ptxres(
            self.write("old.ptx", HEADER + kernel(shared=1024)),
            "--log",
            "k.log",
            "--write-baseline",
            "base.json",
        )
        for route in (["k.ptx", "--log", "k.log"], ["saved.json"]):
            self.assertEqual(
                self.finding(self.report(*route, "--max-smem", "2K", code=1), "budget")["value"],
                40000,
            )
            self.assertIn("another build", self.ptxres(*route, "--max-regs", "64", code=2).stderr)
            self.assertIn(
                "+38976 shared", self.ptxres(*route, "--baseline", "base.json", code=2).stderr
            )

    @needs("ptxas")
    def test_a_stale_cubin(self):
        self.run_tool(
            "ptxas", "-arch=sm_80", self.write("d/k.ptx", HEADER + kernel()), "-o", "d/k.cubin"
        )
        for tools in ([], ["--static"]):
            self.assertEqual(
                len(self.report("d", *tools, "--max-stack", "0", "--max-regs", "16")["kernels"]), 1
            )
        self.write("d/k.ptx", HEADER + kernel(body=STACK))
        self.assertEqual(
            self.finding(self.report("d", "--max-stack", "0", code=1), "budget")["value"], 800
        )
        self.ptxres("d", "--static", "--max-stack", "0", code=2)

    @needs("nvcc")
    def test_a_stale_link(self):
        self.write(
            "k.cu",
            'extern "C" __global__ void k(float* p, int n) { __shared__ float s[N]; '
            "s[n] = 1; __syncthreads(); *p = s[n + 1]; }",
        )
        for name, floats in (("old.o", 100), ("new.o", 101)):
            self.run_tool("nvcc", "-arch=sm_80", "-dc", f"-DN={floats}", "k.cu", "-o", name)
        self.run_tool("nvcc", "-arch=sm_80", "-dlink", "old.o", "-o", "linked.o")
        self.assertEqual(len(self.report("linked.o", "old.o", "--max-smem", "400")["kernels"]), 1)
        self.ptxres("linked.o", "new.o", "--max-smem", "400", code=1)

    @needs("nvcc")
    def test_a_stale_link_with_a_callee_that_grew(self):
        self.write(
            "k.cu",
            "__device__ __noinline__ int f(int n) { volatile int a[N]; a[n] = n; "
            "return a[n / 2]; }\n__global__ void k(int* p) { *p = f(*p); }",
        )
        for name, words in (("old.o", 4), ("new.o", 4000)):
            self.run_tool("nvcc", "-arch=sm_80", "-dc", f"-DN={words}", "k.cu", "-o", name)
        self.run_tool("nvcc", "-arch=sm_80", "-dlink", "old.o", "-o", "linked.o")
        self.ptxres("linked.o", "old.o", "--max-stack", "1K", "--deny", "lower-bound")
        self.ptxres("linked.o", "new.o", "--max-stack", "1K", code=1)

    @needs("nvcc")
    def test_device_code_that_the_hosts_lto_hides(self):
        self.run_tool(
            "nvcc",
            "-arch=sm_80",
            "-c",
            self.write("k.cu", "__global__ void k() {}"),
            "-Xcompiler",
            "-flto",
        )
        readable = self.write("k.ptx", HEADER + kernel())
        done = self.ptxres("--static", readable, "k.o", "--max-smem", "2K", code=2)
        self.assertIn("-flto", done.stderr)

    @needs("ptxas")
    def test_a_cubin_under_another_extension_is_no_companion(self):
        self.write("d/k.ptx", HEADER + kernel())
        self.run_tool(
            "ptxas",
            "-arch=sm_80",
            self.write("big.ptx", HEADER + kernel("big", 40000)),
            "-o",
            "d/k.o",
        )
        self.ptxres("d", "--max-smem", "2K", code=1)

    def test_a_log_with_two_answers(self):
        self.write("k.log", log_block(shared=16) + log_block(shared=40000) + log_block("other"))
        self.ptxres(
            self.write("k.ptx", HEADER + kernel(shared=16) + kernel("other")),
            "--log",
            "k.log",
            "--max-smem",
            "2K",
            code=2,
        )

    def test_a_rewrite_keeps_what_was_omitted(self):
        self.ptxres(
            self.write("k.log", log_block("a") + log_block("k")), "--write-baseline", "base.json"
        )
        self.ptxres(
            self.write("k.log", log_block("a") + START),
            "--baseline",
            "base.json",
            "--write-baseline",
            "base.json",
            "--allow",
            "unattributed",
        )
        self.assertEqual(set(self.rows("base.json")), {"a", "k"})

    def test_a_static_report_does_not_meet_require_ptxas(self):
        self.ptxres(
            "--static", self.write("k.ptx", HEADER + kernel()), "--json", "-o", "saved.json"
        )
        self.ptxres("saved.json", "--require-ptxas", code=2)

    def test_saved_reports_keep_an_unbounded_stack_through_a_link(self):
        self.write(
            "link.log",
            "nvlink warning : Stack size for entry function 'k' cannot be statically determined\n"
            "nvlink info : Function properties for 'k': (target: sm_80)\n"
            "nvlink info : used 32 registers, 0 stack, 0 bytes smem (target: sm_80)\n",
        )
        self.ptxres("link.log", "--json", "-o", "b.json")
        self.ptxres(self.write("k.log", log_block()), "--json", "-o", "a.json")
        self.assertIn(
            "no bound", self.ptxres("a.json", "b.json", "--max-stack", "1K", code=2).stderr
        )


class Omissions(Case):
    def check_omitted(self, *arguments, rule="not-measurable"):
        """Beside a good log, it warns, stops each gate unless allowed, and outlasts a save."""
        good = self.write("good.log", log_block("good"))
        self.finding(self.report(good, *arguments), rule)
        self.ptxres(good, "--allow", rule, "--json", "-o", "saved.json", *arguments)
        self.ptxres(good, "--max-regs", "255", "--allow", rule, *arguments)
        for gate in (
            ["--max-regs", "255"],
            ["--deny", "spills"],
            ["--write-baseline", "base.json"],
            ["occupancy", "--min-occupancy", "1%"],
        ):
            self.assertIn(f"--allow {rule}", self.ptxres(*gate, good, *arguments, code=2).stderr)
            self.ptxres(*gate, "saved.json", code=2)
        self.ptxres(good, "--baseline", "saved.json", code=2)
        self.ptxres("diff", "saved.json", good, "--fail-on-regression", code=2)

    def test_fatbin_entries(self):
        for kind in (0x08, 0x80, 0x100, 0x4000):
            self.check_omitted(self.write("k.fatbin", fatbin(kind)))

    def test_archive_members(self):
        for content in (b"BC\xc0\xde\0", b"", archive({"inner.o": fatbin(0x80)})):
            self.check_omitted(self.write("k.a", archive({"k.o": content})))

    def test_objects_in_a_folder(self):
        self.write("d/libscript.so", "GROUP(libc.so.6)\n")
        for content in (b"", b"BC\xc0\xde\0"):
            self.write("d/k.o", content)
            self.check_omitted("d")

    def test_a_log_that_ends_early(self):
        self.check_omitted(self.write("k.log", START), rule="unattributed")

    def test_a_line_of_figures_cut_anywhere_never_gives_less(self):
        for end in range(USED.index("registers") + 9, len(USED)):
            for rest in ("", "\n", "[ 50%] Building a.o\n" + USED[end:]):
                usage = self.rows(self.write("k.log", START + USED[:end] + rest))["k"]["usage"]
                self.assertIn(usage["shared_bytes"], (40000, None), USED[:end] + rest)
        self.check_omitted(
            self.write("k.log", START + USED[: USED.index(", 800")]), rule="unattributed"
        )

    def test_database_entries(self):
        def database(command):
            return self.write(
                "compile_commands.json",
                json.dumps([{"directory": ".", "command": command + " -c k.cpp", "file": "k.cpp"}]),
            )

        self.write("x.rsp", "-x cuda")
        for command in (
            "nvcc_wrapper",
            "clang++ @x.rsp",
            "nvc++ -acc",
            "mpicxx -arch=sm_80",
            "ccache g++ -foffload=nvptx-none",
        ):
            self.check_omitted(database(command))
        for command in (
            "g++ -I cuda -Dcu",
            "ccache /usr/bin/x86_64-linux-gnu-g++-12 @missing.modmap",
            "nvcc",
        ):
            self.ptxres("good.log", database(command), "--max-regs", "255")

    def test_flags_for_nvcc_with_nothing_to_compile(self):
        self.check_omitted("--", "-DN=4", rule="unused-selector")

    def test_an_unknown_directive_swallows_no_instruction(self):
        def module(directive):
            return self.write(
                "k.ptx",
                HEADER
                + ".shared .b8 big[40000];\n"
                + kernel(body=directive + " st.shared.u8 [big], 1;"),
            )

        for directive in (".future 1 2\n", '.future "a", 1', ".future;"):
            report = self.report("--static", module(directive), "--max-param", "0", code=2)
            self.assertEqual(
                (report["kernels"][0]["usage"]["shared_bytes"], report["omissions"][0]["line"]),
                (40000, 7),
            )
        with_directive = module(".loc_intermediate 2 1 1\n")
        over = self.report("--static", with_directive, "--max-smem", "4K", code=1)
        self.assertEqual(self.finding(over, "budget")["value"], 40000)

    def test_the_directives_of_isa_9_4(self):
        section = (
            '.nv_intermediate_source_section { .code_block { .ir_name: "x"\n'
            '.source_begin\nf() { # "\n.source_end\n} }\n'
        )
        self.write(
            "k.ptx", HEADER + section + kernel(shared=8).replace("()", '() .language "cuda c++"')
        )
        self.assertEqual(self.report("--static", "k.ptx", "--max-smem", "8")["findings"], [])


@needs("nvcc")
class Compilation(Case):
    def setUp(self):
        super().setUp()
        for name in ("k.cu", "k.cpp"):
            self.write(
                name,
                "__global__ void k(int* p) { __shared__ int s[1000]; "
                "s[*p] = 1; __syncthreads(); *p = s[threadIdx.x]; }",
            )

    def test_the_language_can_be_in_an_options_file(self):
        command = f"nvcc --options-file {self.write('x.rsp', '-x cu')} -c k.cpp"
        self.write(
            "compile_commands.json",
            json.dumps([{"directory": ".", "command": command, "file": "k.cpp"}]),
        )
        self.assertEqual(
            self.finding(
                self.report("compile_commands.json", "--max-smem", "2K", code=1), "budget"
            )["value"],
            4000,
        )

    def test_flags_in_the_environment_are_filtered_too(self):
        env = {"NVCC_APPEND_FLAGS": "--threads 2 -MD -MF dep.d -gencode arch=compute_90,code=sm_90"}
        rows = self.report("k.cu", "--arch", "80", "--max-regs", "64", env=env)["kernels"]
        self.assertEqual([row["measured"]["shared_bytes"] for row in rows], [4000])
        self.assertFalse((self.dir / "dep.d").exists())


class Rewrites(Case):
    def rewrite(self, *arguments):
        self.ptxres(*arguments, "--baseline", "base.json", "--write-baseline", "base.json")

    def test_what_a_filter_left_out_stays(self):
        self.write("other.log", log_block("c"))
        for grown, narrowed in (
            (log_block("b", 33), ["--kernel", "a"]),
            (log_block("a", 33, arch="sm_90"), ["--arch", "80"]),
            (log_block("c", 33), []),
        ):
            self.ptxres(
                self.write("k.log", log_block("a") + log_block("b") + log_block("a", arch="sm_90")),
                "other.log",
                "--write-baseline",
                "base.json",
            )
            self.rewrite("k.log", *narrowed)
            self.ptxres(
                self.write("k.log", log_block("a") + grown), "--baseline", "base.json", code=1
            )

    def test_a_tolerance_does_not_creep_and_gains_are_locked_in(self):
        self.ptxres(
            self.write("k.log", log_block(registers=40, shared=1000)),
            "--write-baseline",
            "base.json",
        )
        self.rewrite(
            self.write("k.log", log_block(registers=32, shared=1040)),
            "--tolerance",
            "shared_bytes=5%",
        )
        usage = self.rows("base.json")["k"]["usage"]
        self.assertEqual(
            (usage["registers"], usage["shared_bytes"], usage["total_shared_bytes"]),
            (32, 1000, 1000),
        )

    def test_a_report_that_could_not_read_its_inputs_is_no_baseline(self):
        self.ptxres(
            self.write("k.log", log_block()), "missing.ptx", "--json", "-o", "base.json", code=2
        )
        self.assertIn(
            "the baseline is incomplete: missing.ptx",
            self.ptxres("k.log", "--baseline", "base.json", code=2).stderr,
        )

    def test_a_new_parameter_does_not_make_a_new_kernel(self):
        self.ptxres(
            self.write("k.log", log_block("_Z1bPf", shared=1024)), "--write-baseline", "base.json"
        )
        report = self.report(
            self.write("k.log", log_block("_Z1bPfi", shared=40000)),
            "--baseline",
            "base.json",
            code=1,
        )
        self.assertEqual(
            self.finding(report, "kernel-renamed")["message"],
            "paired with b(float*), which is now b(float*, int)",
        )

    def test_size_t_is_one_type_on_windows_and_linux(self):
        """k<int64_t, size_t{128}>, as each system mangles it."""
        self.ptxres(
            self.write("k.log", log_block("_Z1kIxLy128EEvv", shared=512)),
            "--write-baseline",
            "base.json",
        )
        report = self.report(
            self.write("k.log", log_block("_Z1kIlLm128EEvv", shared=32768)),
            "--baseline",
            "base.json",
            code=1,
        )
        self.assertIn("k<long long, 128ull>", self.finding(report, "kernel-renamed")["message"])


class CommandLine(Case):
    def setUp(self):
        super().setUp()
        self.write("k.log", log_block(shared=1024))

    def test_no_output_replaces_a_file_that_is_read(self):
        self.ptxres("k.log", "--write-baseline", "base.json")
        self.write("d/k.ptx", HEADER + kernel())
        self.write("d/k.json", '{"num_warps": 4, "shared": 0}')
        self.write("d/build.log", log_block("other"))
        before = {path: path.read_bytes() for path in self.dir.rglob("*") if path.is_file()}
        for arguments in (
            ["k.log", "--baseline", "base.json", "-o", "./base.json"],
            ["k.log", "--write-baseline", "new.json", "-o", "new.json"],
            ["d", "-o", "d/k.ptx"],
            ["d", "--write-baseline", "d/build.log"],
            ["d/k.ptx", "-o", "d/k.json"],
            ["diff", "d", "k.log", "-o", "d/k.ptx"],
        ):
            self.ptxres("--static", *arguments, code=2)
        with (self.dir / "k.log").open() as log:
            self.assertEqual(
                subprocess.run(
                    [PTXRES, "-", "-o", "k.log"],
                    stdin=log,
                    cwd=self.dir,
                    capture_output=True,
                    check=False,
                ).returncode,
                2,
            )
        self.assertEqual(
            {path: path.read_bytes() for path in self.dir.rglob("*") if path.is_file()}, before
        )
        for _ in range(2):
            self.ptxres("--static", "d", "--json", "-o", "d/report.json")

    def test_output_to_a_descriptor_keeps_what_is_there(self):
        self.run_tool(
            "bash",
            "-c",
            'echo first >app.log; "$0" k.log -o /dev/stderr 2>>app.log; '
            '"$0" k.log -o /dev/fd/5 5>>app.log',
            PTXRES,
        )
        self.assertRegex((self.dir / "app.log").read_text(), r"(?s)^first.*1024.*1024")

    def test_no_word_is_dropped(self):
        for arguments in (
            ["--", "other.log"],
            ["--", "--max-smem=100"],
            ["-o", "--static"],
            ["--kernel", "--max-smem", "1"],
            ["--baseline=", "k.log"],
        ):
            self.ptxres("k.log", *arguments, code=2)

    def test_the_later_of_allow_and_deny_wins(self):
        self.ptxres(
            "k.log",
            "--max-smem",
            "1K",
            "--allow",
            "dynamic-unknown",
            "--deny",
            "dynamic-unknown",
            code=1,
        )
        self.ptxres(
            "k.log", "--max-smem", "1K", "--deny", "dynamic-unknown", "--allow", "dynamic-unknown"
        )

    def test_each_path_that_matches_nothing_is_reported(self):
        self.write("b.toml", '[[budget]]\npath = ["k.log", "old_name.log"]\nregisters = 99\n')
        self.assertIn(
            "old_name.log",
            self.finding(self.report("k.log", "--budget", "b.toml", code=1), "unused-budget")[
                "message"
            ],
        )

    def test_every_sarif_result_has_a_location(self):
        results = json.loads(self.ptxres("k.log", "--arch", "80,90", "--format", "sarif").stdout)[
            "runs"
        ][0]["results"]
        self.assertEqual(
            [
                result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
                for result in results
            ],
            ["k.log"],
        )

    def test_junit_names_do_not_repeat(self):
        names = re.findall(
            r'<testcase name="([^"]*)',
            self.ptxres(
                self.write("k.log", log_block() + log_block(shared=8)), "--format", "junit"
            ).stdout,
        )
        self.assertEqual(names, ["k [sm_80]", "k [sm_80] #2"])


if __name__ == "__main__":
    main()

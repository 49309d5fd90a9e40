"""A pass is a proof: what a gate may conclude from what it knows, and what it must still pass."""

import json
import lzma
import re
import tarfile

from harness import log_block, main, needs, printed_figures
from proof_inputs import (
    ANY_BLOCK,
    BOUNDED,
    BY_ARGUMENT,
    BY_BIT,
    BY_DATA,
    BY_FLAG,
    BY_THREAD,
    CALLER,
    CONSTANT,
    RECURSIVE,
    TWO_ALLOCATIONS,
    ProofCase,
    holding,
    static,
    trace,
)


class FiguresThatCanBeHigher(ProofCase):
    def test_a_size_that_follows_an_argument_or_the_data(self):
        for text in (BY_ARGUMENT, BY_DATA):
            gate = ["--static", self.ptx(text), "--max-smem", "48K"]
            found = self.stops(2, "lower-bound", *gate)
            self.assertEqual((found["metric"], found["limit"]), ("total_shared_bytes", 49152))
            self.assertIn("--dynamic-smem", found["message"])
            self.stops(1, "lower-bound", *gate, "--deny", "lower-bound")

    def test_a_buffer_that_a_bit_picks(self):
        usage = self.rows("--static", self.ptx(BY_BIT))["k"]["usage"]
        self.assertIn(usage["dynamic_shared_likely_bytes"], (None, 33280))
        short = self.ptxres("--static", "k.ptx", "--max-smem", 33279, code=None)
        self.assertIn(short.returncode, (1, 2))
        self.passes("--static", "k.ptx", "--max-smem", 33280)

    @needs("ptxas")
    def test_a_cubin_shows_only_that_there_may_be_dynamic_memory(self):
        _, cubin, _ = self.assemble(CONSTANT)
        self.stops(2, "lower-bound", cubin, "--max-smem", "4K")

    def test_a_log_shows_no_dynamic_memory(self):
        log = self.write("k.log", log_block(shared=1024))
        found = self.stops(2, "lower-bound", log, "--max-smem", "48K")
        self.assertEqual(found["value"], 1024)
        self.assertIn("--max-static-smem", found["message"])
        self.stops(2, "lower-bound", log, "--block", 128, "--min-occupancy", "50%")

    @needs("ptxas")
    def test_the_best_block_is_a_guess(self):
        gate = [self.ptx(ANY_BLOCK), "--min-occupancy", "50%"]
        self.assertIn("--block", self.stops(2, "lower-bound", *gate)["message"])
        self.stops(1, "budget", *gate, "--block", 64)

    @needs("ptxas")
    def test_a_call_into_another_file(self):
        for option in ("--max-stack", "--max-regs", "--max-smem", "--max-spill"):
            with self.subTest(option):
                done = self.ptxres(self.ptx(CALLER), option, 200, code=2)
                self.assertIn("link", done.stdout + done.stderr)

    def test_a_call_into_another_file_without_ptxas(self):
        for option in ("--max-smem", "--max-static-smem"):
            self.stops(2, "lower-bound", "--static", self.ptx(CALLER), option, "4K")

    @needs("ptxas")
    def test_a_call_into_another_file_with_its_log(self):
        ptx, _, log = self.assemble(CALLER, "-c")
        for option in ("--max-stack", "--max-regs", "--max-smem", "--max-spill"):
            self.stops(2, "lower-bound", ptx, "--log", log, option, 200)

    @needs("ptxas")
    def test_recursion_by_every_route(self):
        routes = self.assemble(RECURSIVE)
        log = (self.dir / "k.log").read_text()
        self.assertRegex(log, r"for down\s+[1-9]\d* bytes stack frame, [1-9]\d* bytes spill stores")
        for route in routes:
            for option in ("--max-stack", "--max-spill"):
                with self.subTest(route=route, option=option):
                    self.assertIn(self.ptxres(route, option, 0, code=None).returncode, (1, 2))

    def test_allocations_of_tensor_memory_that_may_overlap(self):
        budget = self.write("b.toml", "[[budget]]\ntensor_memory_columns = 256\n")
        report = self.report("--static", self.ptx(TWO_ALLOCATIONS), "--budget", budget, code=2)
        self.assertEqual(self.finding(report, "lower-bound")["metric"], "tensor_memory_columns")


class WarningsThatFailAGate(ProofCase):
    def test_a_likely_size_that_no_block_can_have(self):
        ptx = self.ptx(BY_FLAG)
        warning = self.finding(self.report("--static", ptx), "likely-cannot-launch")
        self.assertEqual(warning["severity"], "warning")
        gate = ["--static", ptx, "--max-static-smem", "1K"]
        found = self.stops(1, "likely-cannot-launch", *gate)
        self.assertEqual((found["value"], found["limit"]), (131584, 101376))
        self.passes(*gate, "--allow", "likely-cannot-launch")
        self.passes(*gate, "--dynamic-smem", 512)

    def test_a_rule_or_a_pattern_that_matches_nothing(self):
        budget = self.write("b.toml", '[[budget]]\nkernel = "old_name"\nshared_bytes = 2048\n')
        run = ["--static", self.ptx(static(40000))]
        self.stops(1, "unused-budget", *run, "--budget", budget)
        patterns = ["--kernel", "fixed", "--kernel", "old_name"]
        self.stops(1, "unused-selector", *run, *patterns, "--max-smem", 40000)
        self.ptxres(*run, *patterns)

    @needs("ptxas")
    def test_a_gpu_with_no_code(self):
        older = static(16, "older").replace("sm_86", "sm_80")
        self.assemble(older, name="older", arch="sm_80")
        self.assemble(static(16), name="newer")
        run = ["older.cubin", "newer.cubin", "--arch", "a100"]
        found = self.stops(1, "no-code-for-gpu", *run, "--max-regs", 64)
        self.assertEqual(found["file"], "newer.cubin")
        for saved in self.saved_forms(*run, "--allow", "no-code-for-gpu"):
            self.stops(1, "no-code-for-gpu", saved, "--arch", "a100", "--max-regs", 64)


class NothingIsDropped(ProofCase):
    def setUp(self):
        super().setUp()
        self.write("d/fixed.ptx", static(1024))

    def test_a_log_in_a_folder_under_any_name(self):
        for name in ("build.txt", "build.out", "output", "logs/make.err"):
            with self.subTest(name):
                log = self.write(f"d/{name}", log_block("large", shared=40000))
                found = self.stops(1, "budget", "--static", "d", "--max-static-smem", "2K")
                self.assertEqual((found["kernel"], found["value"]), ("large", 40000))
                (self.dir / log).unlink()

    def test_a_log_in_a_folder_whatever_it_starts_with(self):
        for start in ('{"job": 7}', "<<< job", "a stray \0"):
            with self.subTest(start):
                self.write("d/job.out", f"{start}\n{log_block('large', shared=40000)}")
                self.stops(1, "budget", "--static", "d", "--max-static-smem", "2K")

    def test_a_log_in_a_folder_of_a_file_that_did_not_compile(self):
        failure = 'b.cu(1): error: identifier "oops" is undefined\n'
        gate = "--static", "d", "--max-smem", "2K"
        self.write("d/CMakeFiles/CMakeError.log", failure)
        self.passes(*gate)
        self.write("d/b.log", failure)
        omission = self.omits("failed-build", *gate)
        self.assertEqual((omission["file"], omission["line"]), ("d/b.log", 1))

    def test_a_container_in_a_folder(self):
        with tarfile.open(self.dir / "d/kernels.tgz", "w:gz") as archive:
            archive.add(self.dir / self.ptx(static(40000), "large"), "large.ptx")
        found = self.stops(1, "budget", "--static", "d", "--max-smem", "2K")
        self.assertEqual(found["file"], "d/kernels.tgz/large.ptx")

    def test_a_container_that_it_cannot_open(self):
        self.write("d/large.ptx.xz", lzma.compress(static(40000).encode()))
        gate = ["--static", "d", "--max-smem", "2K"]
        self.assertEqual(self.omits("unopened-container", *gate)["file"], "d/large.ptx.xz")
        self.passes(*gate, "--allow", "unopened-container")

    def test_a_log_of_a_build_that_failed(self):
        for line in (
            '1 error detected in the compilation of "b.cu".',
            "make: *** [Makefile:9: b.o] Error 2",
            "gmake[2]: *** [CMakeFiles/k.dir/build.make:77: b.cu.o] Error 1",
            "ninja: build stopped: subcommand failed.",
            "b.h:3:1: error: 'x' does not name a type",
            "b.cu(3): error C2065: 'x': undeclared identifier",
            "/bin/sh: 1: nvcc: not found",
            "ERROR: Job failed: exit code 1",
            "Finished: FAILURE",
            "nvcc fatal   : Unsupported gpu architecture 'compute_30'",
        ):
            with self.subTest(line):
                gate = [self.write("k.log", f"{log_block()}{line}\n"), "--max-regs", 64]
                self.assertEqual(self.omits("failed-build", *gate)["file"], "k.log")
                self.passes(*gate, "--allow", "failed-build")

    def test_a_log_that_only_speaks_of_errors(self):
        for line in (
            "nvcc -Werror all-warnings -c error_handling.cu",
            "[ 50%] Building CUDA object CMakeFiles/k.dir/fatal_error.cu.o",
            "    0 Error(s)",
            "make: [Makefile:3: clean] Error 1 (ignored)",
            '    3 |   printf("%s(%d): error: %d", file, line, code);',
        ):
            with self.subTest(line):
                self.passes(self.write("k.log", f"{line}\n{log_block()}"), "--max-regs", 64)


@needs("ptxas", "fatbinary")
class EmbeddedPtx(ProofCase):
    def pack(self, text):
        """Returns what ptxas says of the PTX, which is all that k.fatbin then holds."""
        ptx, _, log = self.assemble(text)
        image = f"--image3=kind=ptx,sm=86,file={ptx}"
        self.run_tool("fatbinary", "-64", "--create=k.fatbin", image)
        return printed_figures((self.dir / log).read_text())["k"]

    def test_it_is_assembled_for_a_budget(self):
        self.pack(holding(4))
        self.passes("k.fatbin", "--max-regs", 32, "--max-spill", 0, "--max-stack", 0)
        printed = self.pack(holding(64))
        found = self.stops(1, "budget", "k.fatbin", "--max-spill", 0)
        self.assertEqual(found["value"], printed[found["metric"]])

    def test_it_is_assembled_for_a_baseline(self):
        self.pack(holding(4))
        self.ptxres("k.fatbin", "--write-baseline", "b.json")
        printed = self.pack(holding(64))
        findings = self.report("k.fatbin", "--baseline", "b.json", code=1)["findings"]
        grown = {each["metric"]: each["value"] for each in findings if each["rule"] == "regression"}
        self.assertEqual(grown["spill_store_bytes"], printed["spill_store_bytes"])


class SavedFilesAreNoMoreLenient(ProofCase):
    @needs("ptxas")
    def test_they_keep_lower_bounds(self):
        for route in self.assemble(BY_ARGUMENT):
            for saved in self.saved_forms(route):
                self.stops(2, "lower-bound", saved, "--max-smem", "48K")

    @needs("ptxas")
    def test_they_keep_launches(self):
        launches = self.write("trace.json", trace((64, 20000), (256, 20000)))
        for saved in self.saved_forms(self.ptx(ANY_BLOCK), "--launches", launches):
            self.stops(1, "budget", saved, "--min-occupancy", "20%")

    @needs("ptxas")
    def test_they_keep_the_gpu(self):
        # One block of 1024 threads is 67% of an A10's SM, and two are all of an A100's.
        text = static(16, "k").replace("sm_86", "sm_80").replace("k()", "k() .reqntid 1024")
        _, cubin, _ = self.assemble(text, arch="sm_80")
        self.passes(cubin, "--min-occupancy", "80%")
        for saved in self.saved_forms(cubin, "--arch", "a10"):
            self.stops(1, "budget", saved, "--min-occupancy", "80%")

    def test_they_keep_omissions_that_were_allowed(self):
        for rule, ending in (
            ("unattributed", log_block("second").splitlines()[0]),
            ("failed-build", "make: *** [Makefile:9: b.o] Error 2"),
        ):
            log = self.write("k.log", f"{log_block()}{ending}\n")
            for saved in self.saved_forms(log, "--allow", rule):
                self.omits(rule, saved, "--max-regs", 64)


class NoFalseAlarms(ProofCase):
    @needs("ptxas")
    def test_static_memory_by_every_route(self):
        ptx, cubin, log = self.assemble(static(1024))
        saved = [[name] for name in self.saved_forms(cubin)]
        for route in ([ptx], [ptx, "--static"], [ptx, "--log", log], [cubin], *saved):
            self.passes(*route, "--max-smem", 1024)
            self.stops(1, "budget", *route, "--max-smem", 1023)

    @needs("ptxas")
    def test_every_address_is_known(self):
        for text, size in ((CONSTANT, 8192), (BY_THREAD, 1024)):
            for route in (self.ptx(text), *self.saved_forms("k.ptx")):
                self.passes(route, "--max-smem", size, "--min-occupancy", "90%")
                self.ptxres(route, "--max-smem", size - 1, code=1)

    def test_tritons_cache_gives_the_size(self):
        self.write("cache/A/k.ptx", BY_ARGUMENT)
        target = {"backend": "cuda", "arch": 86, "warp_size": 32}
        metadata = {"name": "k", "shared": 4096, "num_warps": 4, "target": target}
        self.write("cache/A/k.json", json.dumps(metadata))
        self.passes("--static", "cache", "--max-smem", 4096)
        self.stops(1, "budget", "--static", "cache", "--max-smem", 4095)

    @needs("ptxas")
    def test_every_launch_is_recorded(self):
        launches = self.write("trace.json", trace((128, 512), (128, 20000)))
        run = [self.ptx(BY_ARGUMENT), "--launches", launches]
        self.passes(*run, "--max-smem", 20000, "--min-occupancy", "33%")  # 4 x 128 of 1536.
        self.stops(1, "budget", *run, "--min-occupancy", "34%")

    def test_the_largest_of_many_launches(self):
        launches = self.write("trace.json", trace(*((128, size) for size in range(1, 2001))))
        run = ["--static", self.ptx(BY_ARGUMENT), "--launches", launches]
        self.assertEqual(self.stops(1, "budget", *run, "--max-smem", 1999)["value"], 2000)

    @needs("ptxas")
    def test_a_given_size_settles_every_route(self):
        for route in self.assemble(BY_ARGUMENT):
            self.passes(route, "--dynamic-smem", "16K", "--max-smem", "16K")
        _, _, log = self.assemble(static(1024))
        launch = ["--dynamic-smem", 0, "--block", 256]
        self.passes(log, *launch, "--max-smem", "1K", "--min-occupancy", "100%")

    def test_a_log_answers_for_static_memory(self):
        log = self.write("k.log", log_block(shared=1024))
        self.passes(log, "--max-static-smem", 1024)
        found = self.stops(1, "budget", log, "--max-static-smem", 1023)
        self.assertEqual((found["metric"], found["value"]), ("shared_bytes", 1024))

    @needs("ptxas")
    def test_unknown_figures_that_nothing_checks(self):
        routes = self.assemble(BY_ARGUMENT)
        for route in routes:
            self.passes(route, "--max-regs", 64, "--max-spill", 0, "--max-stack", 0)
        report = self.report(*routes, self.ptx(CALLER, "caller"))
        self.assertEqual(report["verdict"]["status"], "unchecked")

    @needs("ptxas")
    def test_lower_bounds_can_be_allowed(self):
        others = [self.ptx(CALLER, "caller"), self.ptx(ANY_BLOCK, "block")]
        limits = ["--max-smem", "48K", "--max-regs", 64, "--max-spill", 0, "--min-occupancy", "50%"]
        for route in (*self.assemble(BY_ARGUMENT), *others):
            verdict = self.report(route, *limits, "--allow", "lower-bound")["verdict"]
            self.assertEqual(verdict["status"], "passed")
            self.assertGreater(verdict["allowed"], 0)

    @needs("ptxas")
    def test_the_narrower_names_allow_only_their_own_lower_bounds(self):
        log = [self.write("k.log", log_block()), "--max-smem", "1K"]
        unlinked = [self.ptx(CALLER), "--max-regs", 64]
        self.passes(*log, "--allow", "dynamic-unknown")
        self.stops(2, "lower-bound", *log, "--allow", "provisional")
        self.passes(*unlinked, "--allow", "provisional")
        self.stops(2, "lower-bound", *unlinked, "--allow", "dynamic-unknown")

    @needs("ptxas")
    def test_a_known_block(self):
        for text, options in ((BOUNDED, []), (ANY_BLOCK, ["--block", 256])):
            for route in self.assemble(text)[:2]:
                self.passes(route, *options, "--min-occupancy", "66%")
                self.stops(1, "budget", route, *options, "--min-occupancy", "67%")


HELPER = """.visible .func (.reg .b32 %out) helper(.reg .b32 %in)
{
  .local .align 4 .b8 scratch[64]; .shared .align 4 .b8 mine[300];
  .reg .b64 %at, %offset;
  mov.u64 %at, scratch; cvt.u64.u32 %offset, %in; add.u64 %at, %at, %offset;
  st.local.u32 [%at], %in; ld.local.u32 %out, [scratch];
  st.volatile.shared.u32 [mine], %out; bar.sync 3;
  ret;
}
"""


def unlinked(before="", body=""):
    return f"""{static(40, "other")}{before}
.visible .entry k(.param .u64 data)
{{
  .shared .align 8 .b8 own[1000];
  .reg .b32 %a; .reg .b64 %data;
  mov.u32 %a, %tid.x; ld.param.u64 %data, [data];
  st.volatile.shared.u32 [own], %a; {body} st.global.u32 [%data], %a;
  ret;
}}
"""


@needs("ptxas", "nvlink")
class SeparateCompilation(ProofCase):
    def linked_figures(self, arch, *cubins):
        log = self.run_tool("nvlink", "-v", f"-arch={arch}", *cubins, "-o", "linked.cubin").stderr
        line = re.search(r"properties for 'k':.*\n(.*)", log)[1]
        patterns = {
            "--max-regs": r"(\d+) registers",
            "--max-stack": r"(\d+) stack",
            "--max-static-smem": r"(\d+) bytes smem",
        }
        return {option: int(re.search(pattern, line)[1]) for option, pattern in patterns.items()}

    def check_exact(self, text, arch="sm_86"):
        _, cubin, _ = self.assemble(text, "-c", arch=arch)
        for option, figure in self.linked_figures(arch, cubin).items():
            with self.subTest(option=option, figure=figure):
                self.passes(cubin, option, figure)
                if figure > 0:
                    found = self.stops(1, "budget", cubin, option, figure - 1)
                    self.assertEqual(found["value"], figure)

    def test_a_kernel_with_no_calls(self):
        self.check_exact(unlinked())
        self.passes("k.cubin", "--max-smem", 1000, "--max-spill", 0)

    def test_a_callee_in_the_same_file(self):
        without_shared = HELPER.replace("st.volatile.shared.u32 [mine], %out;", "")
        self.check_exact(unlinked(without_shared, "call (%a), helper, (%a);"))

    def test_a_variable_that_another_file_can_move_stays_open(self):
        # The link gives a variable one offset in every kernel. So a kernel of another file, which
        # calls the same helper beside a large array, can move it and leave a gap in this one.
        _, cubin, _ = self.assemble(unlinked(HELPER, "call (%a), helper, (%a);"), "-c")
        self.stops(2, "lower-bound", cubin, "--max-static-smem", "4K")

    def test_a_shared_array_of_the_module_stays_open(self):
        array = ".shared .align 16 .b8 common[500];"
        _, cubin, _ = self.assemble(unlinked(array, "st.volatile.shared.u32 [common], %a;"), "-c")
        self.stops(2, "lower-bound", cubin, "--max-static-smem", "4K")

    def test_what_another_file_adds_never_passes(self):
        declared = ".extern .func (.reg .b32 %out) helper(.reg .b32 %in);"
        routes = self.assemble(unlinked(declared, "call (%a), helper, (%a);"), "-c")
        self.assemble(static(8, "third") + HELPER, "-c", name="helper")
        for option, figure in self.linked_figures("sm_86", "k.cubin", "helper.cubin").items():
            self.passes("linked.cubin", "--kernel", "k", option, figure)
            for route in routes[:2]:
                with self.subTest(route=route, option=option):
                    done = self.ptxres(route, "--kernel", "k", option, figure - 1, code=None)
                    self.assertIn(done.returncode, (1, 2))


if __name__ == "__main__":
    main()

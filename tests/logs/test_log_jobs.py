"""Jobs that share a log are kept apart by their prefixes, whatever those look like."""

import itertools

from harness import Case, log_block, main

# {job} is 1 or 2, and {n} counts the lines.
JOB_PREFIXES = (
    "[12.{job}.1] ",
    "{job}>",
    "12:1{job}>  ",
    "#{job} {n}.5 ",
    "[rank{job}]:",
    "[branch {job}] ",
    "[12.{job}] ",
    "[2026-01-02T03:04:{n:02}.123Z] [CUDA 12.{job} debug] ",
    "03:04:{n:02}  [gpu{job}] ",
    "\x1b[3{job}mbuild-{job}  | \x1b[0m",
    "build-{job}  | 2026-01-02T03:04:{n:02}.000000001Z ",
    "[1,{job}]<stderr>:",
    "[prterun-host-77@1,{job}]<stdout>: ",
    "[{job}] ",
    " {job}: ",
    "node{job}: [{n:3}%] ",
    "(Worker pid=4{job}) ",
    "build ({job})\tCompile\t2026-01-02T03:04:{n:02}.1234567Z ",
    "[job{job} 2026-01-02 03:04:{n:02},123 INFO] ",
)
OTHER_PREFIXES = ("{n}:", "{n:6}\t", "build.log:{n}:", "[{n}/99] ", "[{n:3}%] ", "+{n}ms ", "t{n} ")


def lines_of(name, registers, constants):
    module = f"ptxas info    : 0 bytes gmem, {constants} bytes cmem[3]\n"
    block = log_block(name, registers, shared=registers * 100, spills=registers // 2)
    return (module + block).splitlines()


FIRST = lines_of("blur", 40, 16)
SECOND = lines_of("scan", 96, 32)
FIGURES = {"blur": (40, 4000, 20, 16), "scan": (96, 9600, 48, 32)}


def mixed(prefix, first=FIRST, second=SECOND):
    pairs = itertools.zip_longest(first, second, fillvalue="")
    lines = [(job, line) for pair in pairs for job, line in enumerate(pair, 1)]
    return "".join(prefix.format(job=job, n=n) + line + "\n" for n, (job, line) in enumerate(lines))


class Jobs(Case):
    def check(self, log):
        report = self.report(self.write("build.log", log))
        metrics = ("registers", "shared_bytes", "spill_store_bytes", "const_bytes")
        figures = {
            row["name"]: tuple(row["usage"][metric] for metric in metrics)
            for row in report["kernels"]
        }
        self.assertEqual((figures, report["omissions"]), (FIGURES, []), log)

    def test_mixed_lines(self):
        for prefix in JOB_PREFIXES:
            self.check(mixed(prefix))

    def test_lines_that_were_wrapped_before_they_got_their_prefix(self):
        def wrapped(lines):
            return "\n".join(lines).replace("registers, ", "registers,\n").splitlines()

        for prefix in JOB_PREFIXES:
            self.check(mixed(prefix, wrapped(FIRST), wrapped(SECOND)))

    def test_a_prefix_that_changes_with_each_line_names_no_job(self):
        for prefix in OTHER_PREFIXES:
            lines = enumerate(FIRST + SECOND, 1)
            self.check("".join(prefix.format(n=n) + line + "\n" for n, line in lines))

    def test_nor_does_text_before_a_first_line(self):
        first, second = (["RuntimeError: " + lines[0], *lines[1:]] for lines in (FIRST, SECOND))
        self.check("\n".join([*first, *second, ""]))
        self.check(mixed("[job {job}] ", first, second))

    def test_a_wrapped_error_that_msbuild_has_labelled(self):
        log = (
            "1>CUDACOMPILE : ptxas error : Entry function 'k' uses too much shared data\n"
            "2>other.cpp\n"
            "1>(0xd000 bytes, 0xc000 max)\n"
        )
        report = self.report(self.write("build.log", log), code=1)
        self.assertEqual([finding["value"] for finding in report["findings"]], [0xD000])

    def test_jobs_that_no_prefix_tells_apart_are_not_guessed_at(self):
        for prefix in ("[build] ", *OTHER_PREFIXES):
            report = self.report(self.write("build.log", mixed(prefix)), code=None)
            self.assertEqual(report["kernels"], [], prefix)
            self.assertNotEqual(report["omissions"], [], prefix)

    def test_a_job_that_is_quiet_for_long(self):
        other = ["ptxas info    : Compile time = 1.5 ms"] * 20000
        lines = [(1, FIRST[:3]), (2, SECOND + other), (1, FIRST[3:])]
        self.check("".join(f"[job {job}] {line}\n" for job, part in lines for line in part))


if __name__ == "__main__":
    main()

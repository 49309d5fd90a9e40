"""A baseline as a check that a team keeps switched on: no false alarm, and no miss."""

import json

from harness import HEADER, Case, kernel, main, needs

PRODUCT_64 = "_Z7productILi64EEvPf"
PRODUCT_128 = "_Z7productILi128EEvPf"
HISTOGRAM = "_Z9histogramPf"
OPS_HISTOGRAM = "_ZN3ops9histogramEPf"


def dynamic(size):
    """A kernel that touches the last word of that many dynamic bytes."""
    body = f"st.volatile.shared.u32 [buffer+{size - 4}], 1;"
    return ".extern .shared .align 16 .b8 buffer[];\n" + kernel(body=body)


def with_globals(*declarations):
    return "".join(f".global .align 1 .b8 {text};\n" for text in declarations) + kernel()


class BaselineCase(Case):
    def accept(self, text, *options):
        self.write("k.ptx", HEADER + text)
        self.ptxres("k.ptx", "--static", "--write-baseline", "b.json", *options)

    def check(self, text, *options, code=0):
        self.write("k.ptx", HEADER + text)
        return self.report("k.ptx", "--static", "--baseline", "b.json", *options, code=code)


class NoFalseAlarms(BaselineCase):
    def test_strings_and_empty_objects_are_not_growth(self):
        self.accept(with_globals("table[64]", "$str[6]"))
        self.check(with_globals("table[64]", "$str[600]", "__unnamed_1[50]", "_ZN4cuda3endE[1]"))

    def test_a_table_that_grows_is(self):
        self.accept(with_globals("table[64]", "$str[600]"))
        report = self.check(with_globals("table[96]", "$str[6]"), code=1)
        found = self.finding(report, "regression")
        self.assertEqual((found["metric"], found["value"]), ("global_data_bytes", 96))

    @needs("ptxas")
    def test_a_cubin_tells_strings_from_data(self):
        def assemble(*declarations):
            self.write("k.ptx", HEADER + with_globals(*declarations))
            self.run_tool("ptxas", "-arch=sm_80", "k.ptx", "-o", "built.cubin")
            return "built.cubin"

        self.ptxres(assemble("table[64]", "$str[6]"), "--write-baseline", "b.json")
        self.ptxres(assemble("table[64]", "$str[600]"), "--baseline", "b.json")
        self.ptxres(assemble("table[96]", "$str[6]"), "--baseline", "b.json", code=1)

    @needs("ptxas")
    def test_locals_that_never_reach_the_stack(self):
        def unused_array(size):
            body = f".local .align 4 .b8 unused[{size}]; st.local.u32 [unused], 1;"
            return self.write("k.ptx", HEADER + kernel(body=body))

        self.ptxres(unused_array(16), "--write-baseline", "b.json")
        row = self.rows(unused_array(32), "--baseline", "b.json")["k"]
        self.assertEqual((row["usage"]["local_bytes"], row["usage"]["stack_bytes"]), (32, 0))

    def test_a_kernel_moves_beside_a_table(self):
        table = ".const .align 4 .b8 table[256];\n"
        reader = table + kernel("reader", body=".reg .b32 %a; ld.const.u32 %a, [table];")
        self.write("a.ptx", HEADER + reader)
        self.write("b.ptx", HEADER + kernel("other"))
        self.ptxres("a.ptx", "b.ptx", "--static", "--write-baseline", "b.json")
        self.check(reader + kernel("other"))
        self.check(reader.replace("256", "288") + kernel("other"), code=1)

    @needs("nvcc")
    def test_two_members_of_an_archive_merge(self):
        def archive(*sources):
            (self.dir / "k.a").unlink(missing_ok=True)
            files = [self.write(f"m{index}.cu", text) for index, text in enumerate(sources)]
            self.run_tool("nvcc", "-lib", "-arch=sm_80", *files, "-o", "k.a")
            return "k.a"

        source = "__constant__ int t{0}[64]; __global__ void k{0}(int* p) {{ *p = t{0}[*p]; }}"
        first, second = source.format(1), source.format(2)
        self.ptxres(archive(first, second), "--write-baseline", "b.json")
        self.ptxres(archive(first + second), "--baseline", "b.json", "--write-baseline", "b.json")
        self.ptxres("k.a", "--baseline", "b.json")

    def test_cubs_header_adds_no_new_kernel(self):
        self.accept(kernel())
        self.check(kernel() + kernel("_ZN3cub6detail11EmptyKernelIvEEvv"))

    def test_one_edit_renames_several_kernels(self):
        def instances(size, large=2048):
            """tile<SIZE, true> and tile<SIZE, false>."""
            name = "_Z4tileILi{}ELb{}EEvPf".format
            return kernel(name(size, 1), 1024) + kernel(name(size, 0), large)

        self.accept(instances(256))
        self.check(instances(128))
        grown = self.finding(self.check(instances(128, 4096), code=1), "regression")
        self.assertEqual((grown["limit"], grown["value"]), (2048, 4096))

    def test_one_more_parameter_is_a_note(self):
        self.accept(kernel(params=".param .u64 a"))
        longer = kernel(params=".param .u64 a, .param .u32 b")
        self.assertEqual(self.finding(self.check(longer), "kernels-changed")["severity"], "note")
        self.check(longer, "--tolerance", "param_bytes=0", code=1)
        self.check(kernel(params=".param .u64 a, .param .b8 b[4100]"), code=1)

    def test_a_debug_build_is_named_once(self):
        self.accept(kernel("a", 64) + kernel("b", 64))
        debug = HEADER.replace("sm_80", "sm_80, debug") + kernel("a", 128) + kernel("b", 128)
        report = self.report(self.write("k.ptx", debug), "--static", "--baseline", "b.json", code=2)
        self.assertEqual([found["rule"] for found in report["findings"]], ["baseline-mismatch"])
        self.assertIn("Debug", report["findings"][0]["message"])


class NoMisses(BaselineCase):
    def test_a_new_kernel_fails_until_it_is_accepted(self):
        self.accept(kernel("old", 64))
        both = kernel("old", 64) + kernel("added", 128)
        found = self.finding(self.check(both, code=1), "new-kernel")
        self.assertIn("--allow new-kernel --write-baseline b.json", found["message"])
        self.check(both, "--allow", "new-kernel", "--write-baseline", "b.json")
        self.check(both)
        self.finding(self.check(both.replace("128", "256"), code=1), "regression")

    def test_one_clear_predecessor_is_paired(self):
        for old, new in ((PRODUCT_64, PRODUCT_128), (HISTOGRAM, OPS_HISTOGRAM), ("blur", "smooth")):
            with self.subTest(new):
                self.accept(kernel(old, 1024))
                self.finding(self.check(kernel(new, 1024)), "kernel-renamed")
                grown = self.finding(self.check(kernel(new, 2048), code=1), "regression")
                self.assertEqual((grown["limit"], grown["value"]), (1024, 2048))

    def test_a_kernel_that_moves_in_hides_no_growth(self):
        def files(size, in_a, in_b):
            a = f"{HEADER}.global .b8 of_a[{size}];\n{kernel('a')}{in_a}"
            b = f"{HEADER}.global .b8 of_b[4096];\n{kernel('b')}{in_b}"
            return self.write("a.ptx", a), self.write("b.ptx", b), "--static"

        self.ptxres(*files(64, "", kernel("plain")), "--write-baseline", "b.json")
        self.ptxres(*files(64, kernel("plain"), ""), "--baseline", "b.json")
        report = self.report(*files(4096, kernel("plain"), ""), "--baseline", "b.json", code=1)
        self.assertEqual(self.finding(report, "regression")["kernel"], "a")

    def test_a_rename_hides_no_lost_gpu(self):
        def builds(name, *archs):
            texts = {
                f"{arch}/k.ptx": HEADER.replace("sm_80", arch) + kernel(name) for arch in archs
            }
            return *(self.write(path, text) for path, text in texts.items()), "--static"

        self.ptxres(*builds(HISTOGRAM, "sm_80", "sm_90"), "--write-baseline", "b.json")
        report = self.report(*builds(OPS_HISTOGRAM, "sm_90"), "--baseline", "b.json", code=1)
        self.assertIn("sm_80", self.finding(report, "lost-gpu")["message"])

    def test_it_says_that_it_cannot_guard_an_unknown_dynamic_size(self):
        body = ".reg .b32 %a; ld.param.u32 %a, [n]; add.u32 %a, %a, buffer; st.shared.u8 [%a], 1;"
        text = ".extern .shared .b8 buffer[];\n" + kernel(body=body, params=".param .u32 n")
        self.accept(text)
        self.assertIn("dynamic", self.finding(self.check(text), "unchecked-figure")["message"])

    @needs("nvcc")
    def test_it_says_that_it_cannot_guard_a_file_of_only_data(self):
        self.write("k.cu", "extern __device__ int t[]; __global__ void k(int* p) { *p = t[*p]; }")
        self.write("table.cu", "__device__ int t[8];")
        self.run_tool("nvcc", "-dc", "-arch=sm_80", "k.cu", "table.cu")
        self.ptxres("k.o", "table.o", "--write-baseline", "b.json")
        report = self.report("k.o", "table.o", "--baseline", "b.json")
        self.assertIn("table.o", self.finding(report, "unchecked-figure")["message"])

    def test_a_tolerance_does_not_hide_a_lost_launch(self):
        self.accept(dynamic(48 * 1024))
        for size in (64 * 1024, 176 * 1024):
            report = self.check(dynamic(size), "--tolerance", "dynamic_shared_bytes=300%", code=1)
            self.assertEqual(self.finding(report, "launch-changed")["severity"], "error")

    def test_none_is_written_without_ptxas_unless_asked(self):
        self.write("k.ptx", HEADER + kernel())
        absent = {"PTXAS": "./absent"}
        done = self.ptxres("k.ptx", "--write-baseline", "b.json", env=absent, code=2)
        self.assertIn("--static", done.stderr)
        self.assertFalse((self.dir / "b.json").exists())

    def test_it_says_once_what_it_cannot_guard(self):
        self.accept(kernel("a") + kernel("b"))
        found = self.finding(self.check(kernel("a") + kernel("b")), "unchecked-figure")
        self.assertIn("registers", found["message"])


class TheFile(BaselineCase):
    def test_writing_it_is_confirmed(self):
        self.write("k.ptx", HEADER + kernel())
        done = self.ptxres("k.ptx", "--static", "--write-baseline", "b.json")
        self.assertIn("Wrote the baseline b.json.", done.stdout)

    def test_accepting_one_kernel_keeps_the_rest(self):
        self.accept(kernel("a", 64) + kernel("b", 64))
        grown = kernel("a", 128) + kernel("b", 256)
        self.accept(grown, "--kernel", "a")
        self.assertEqual(self.finding(self.check(grown, code=1), "regression")["kernel"], "b")

    @needs("git")
    def test_two_branches_merge_into_what_accepting_both_would_write(self):
        def accept_files(baseline, *names):
            files = [
                self.write(f"{name}.ptx", f"{HEADER}.const .b8 of_{name}[8];\n{kernel(name)}")
                for name in names
            ]
            self.ptxres(*files, "--static", "--write-baseline", baseline)

        accept_files("base.json", "a", "c", "e")
        accept_files("ours.json", "a", "b", "c", "e")
        accept_files("theirs.json", "a", "c", "d", "e")
        accept_files("both.json", "a", "b", "c", "d", "e")
        self.run_tool("git", "merge-file", "ours.json", "base.json", "theirs.json")
        self.assertEqual((self.dir / "ours.json").read_text(), (self.dir / "both.json").read_text())

    def test_conflict_markers_are_named(self):
        self.write("b.json", '{\n<<<<<<< ours\n"schema_version": 2\n=======\n>>>>>>> theirs\n}')
        found = self.finding(self.check(kernel(), code=2), "bad-input")
        self.assertEqual(found["line"], 2)
        self.assertIn("conflict", found["message"])

    def test_a_missing_baseline_names_the_target(self):
        found = self.finding(self.check(kernel(), code=2), "bad-input")
        self.assertIn("ptxres-accept", found["message"])


class Reviewing(Case):
    def diff(self, old, new, *options, code=0):
        files = self.write("old.ptx", HEADER + old), self.write("new.ptx", HEADER + new)
        return self.ptxres("diff", *files, "--static", *options, code=code).stdout

    def many(self, growth):
        return "".join(kernel(f"k{i}", 1024 + growth * i) for i in range(1, 101))

    def test_a_summary_is_one_screen(self):
        text = self.diff(self.many(0), self.many(4), "--summary")
        self.assertLess(len(text.splitlines()), 24)
        self.assertRegex(text, r"(?s)^changed k100 .*100 changed")

    def test_a_summary_in_markdown_lists_the_five_worst(self):
        text = self.diff(self.many(0), self.many(4), "--summary", "--format", "markdown")
        self.assertRegex(text, r"(?s)k100.*k96.*95 more")
        self.assertNotIn("k95", text)

    def test_github_gets_the_worst_and_a_count(self):
        options = "--fail-on-regression", "--format", "github"
        lines = self.diff(self.many(0), self.many(4), *options, code=1).splitlines()
        errors = [line for line in lines if line.startswith("::error")]
        self.assertEqual(len(errors), 10)
        self.assertIn("k100", errors[0])
        self.assertIn(f"{100 - 9} more", errors[-1])

    def test_kernels_with_no_body_are_counted_apart(self):
        text = self.diff(kernel("a", 64), kernel("a", 64) + kernel("b", 64) + kernel("stub"))
        self.assertIn("1 added (and 1 with no body)", text)

    def test_libraries_are_kept_apart(self):
        def release(name, *libraries):
            rows = [
                {"name": "k", "arch": "sm_80", "path": path, "usage": {"shared_bytes": size}}
                for path, size in libraries
            ]
            document = {"schema_version": 2, "kind": "baseline", "kernels": rows}
            return self.write(name, json.dumps(document))

        old = release("old.json", ("libcore-1a2b.so.1", 64), ("libimage.so", 128))
        new = release("new.json", ("libcore-9f8e.so.2", 96), ("libaudio.so", 256))
        changes = self.report("diff", old, new)
        paths = {key: [row["path"] for row in changes[key]] for key in ("changed", "added")}
        self.assertEqual(paths, {"changed": ["libcore-9f8e.so.2"], "added": ["libaudio.so"]})


if __name__ == "__main__":
    main()

"""The forms of Nsight Compute's CSV: appended runs, summaries, names, and spreadsheets' copies."""

import csv
import io
import re

from harness import HEADER, Case, kernel, main

SUM_FLOAT = "_ZN3ops3sumIfLi128EEEvPT_"
SUM_DOUBLE = "_ZN3ops3sumIdLi512EEEvPT_"
IDENTITY = ["ID", "Process ID", "Kernel Name", "Block Size", "Grid Size", "CC"]
DETAILS = [*IDENTITY, "Section Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Name"]
DYNAMIC = "Dynamic Shared Memory Per Block"
STATIC = "Static Shared Memory Per Block"
RAW_DYNAMIC = "launch__shared_mem_per_block_dynamic"


def text_of(rows, delimiter=",", quoting=csv.QUOTE_ALL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


def identity(name, number=0, block=256):
    return [str(number), "2131", name, f"({block}, 1, 1)", "(132, 1, 1)", "9.0"]


def detail(name, metric, unit, value, **launch):
    return [*identity(name, **launch), "Launch Statistics", metric, unit, value, ""]


def raw_page(name, unit, value):
    return [
        [*IDENTITY, "gpu__time_duration.sum", RAW_DYNAMIC],
        [""] * len(IDENTITY) + ["us", unit],
        [*identity(name), "2.592000", value],
    ]


def summary(leading, metric, unit, *sizes):
    """Three launches of k, which took 2 microseconds on average."""
    names = [*leading, "Kernel Name", "Block Size", "Grid Size", "Invocations"]
    group = [*leading.values(), "k", "(256, 1, 1)", "(132, 1, 1)", "3"]
    return [
        [*names, "Metric Name", "Metric Unit", "Minimum", "Maximum", "Average"],
        [*group, "device__attribute_architecture", "", "", "", "384"],
        [*group, "Duration", "us", "1.00", "4.00", "2.00"],
        [*group, metric, unit, *sizes],
    ]


def with_decimal_commas(rows):
    swapped = str.maketrans(".,", ",.")
    return [
        [cell.translate(swapped) if re.fullmatch(r"[\d,.]+", cell) else cell for cell in row]
        for row in rows
    ]


class Profiles(Case):
    def records(self, text):
        rows = self.rows(self.write("p.csv", text))
        return {name: row["recorded_launches"] for name, row in rows.items()}

    def sizes(self, text):
        """Each kernel's dynamic sizes, with their counts."""
        return {
            name: [(record["dynamic_shared_bytes"], record["count"]) for record in records]
            for name, records in self.records(text).items()
        }

    def refusal(self, text):
        return self.ptxres(self.write("p.csv", text), code=2).stderr

    def test_each_appended_run_has_its_own_numbers_columns_and_units(self):
        small = (
            [DETAILS, detail("a", DYNAMIC, "byte/block", "64")],
            raw_page("a", "byte/block", "64"),
        )
        large = (
            [DETAILS, detail("b", DYNAMIC, "Kbyte/block", "100")],
            raw_page("b", "Kbyte/block", "100.000000"),
        )
        outputs = ("", "42\n1024,0.5\n==PROF== Connected\n", 'it said "hello\n', "done, at last")
        for first in small:
            for second in large:
                for output in outputs:
                    sizes = self.sizes(text_of(first) + output + text_of(second))
                    self.assertEqual(sizes, {"a": [(64, 1)], "b": [(100000, 1)]}, output)

    def test_a_run_that_is_appended_twice_counts_twice(self):
        run = text_of([DETAILS, detail("k", DYNAMIC, "byte/block", "64")])
        self.assertEqual(self.sizes(run + run), {"k": [(64, 2)]})

    def test_a_summary_keeps_its_least_size_and_its_most(self):
        layouts = (
            {"Process ID": "7"},
            {"Process ID": "7", "Device": "0", "CC": "9.0"},
            {"Domain": "<default domain>", "Range:PL_Type": "step"},
        )
        # (10000 + 10000 + 100000) / 3 = 40000
        figures = (
            (DYNAMIC, "Kbyte/block", "10.00", "100.00", "40.00"),
            (DYNAMIC, "byte/block", "10,000.00", "100,000.00", "40,000.00"),
            (RAW_DYNAMIC, "Kbyte/block", "10.000000", "100.000000", "40.000000"),
        )
        for leading in layouts:
            for metric in figures:
                text = text_of(summary(leading, *metric))
                self.assertEqual(self.sizes(text), {"k": [(10000, 2), (100000, 1)]})
        seconds = sum(record["seconds"] for record in self.records(text)["k"])
        self.assertAlmostEqual(seconds * 1e6, 3 * 2)

    def test_a_summary_that_lists_a_kernel_for_each_range(self):
        first = summary({"Range": "load"}, DYNAMIC, "byte/block", "64", "64", "64")
        second = summary({"Range": "step"}, DYNAMIC, "byte/block", "128", "128", "128")
        self.assertEqual(self.sizes(text_of(first + second[1:])), {"k": [(64, 3), (128, 3)]})

    def test_each_way_to_print_a_metric(self):
        for metric in (DYNAMIC, RAW_DYNAMIC, f"{DYNAMIC} ({RAW_DYNAMIC})"):
            for value in ("4,096", "4,096.00", "4,096 (4,096)", "4,096 (0: 4,096)"):
                text = text_of([DETAILS, detail("k", metric, "byte/block", value)])
                self.assertEqual(self.sizes(text), {"k": [(4096, 1)]})

    def test_a_bare_name_finds_its_instance_of_a_template(self):
        self.write("k.ptx", HEADER + kernel(SUM_FLOAT, 512) + kernel(SUM_DOUBLE, 4096))
        rows = [
            DETAILS,
            detail("sum", STATIC, "byte/block", "512", number=0, block=128),
            detail("sum", STATIC, "Kbyte/block", "4.10", number=1, block=512),
        ]
        kernels = self.rows("--static", "k.ptx", "--launches", self.write("p.csv", text_of(rows)))
        blocks = {
            name: [record["block"] for record in row["recorded_launches"]]
            for name, row in kernels.items()
        }
        self.assertEqual(blocks, {SUM_FLOAT: ["128"], SUM_DOUBLE: ["512"]})

    def test_other_tables_among_a_launchs_rows(self):
        rows = [
            DETAILS,
            detail("k", "Duration", "us", "7.10"),
            ["    The system does not have any NVLink connections."],
            [],
            ["GPU ID", "GPU Name", "CPU Affinity"],
            ["0", "NVIDIA H100", "0-15"],
            ["1", "NVIDIA H100", "0-15"],
            detail("k", DYNAMIC, "Kbyte/block", "40"),
        ]
        filled = [row + [""] * (len(DETAILS) - len(row)) for row in rows]
        for text in (text_of(rows), text_of(filled, ";", csv.QUOTE_MINIMAL)):
            self.assertEqual(self.sizes(text), {"k": [(40000, 1)]})

    def test_a_spreadsheets_copy_gives_the_same_records(self):
        details = [
            DETAILS,
            detail("k(int, int)", "Duration", "us", "7.10"),
            detail("k(int, int)", DYNAMIC, "byte/block", "100,000"),
        ]
        for header, *rows in (details, raw_page("k(int, int)", "Kbyte/block", "4.096000")):
            clean = self.records(text_of([header, *rows]))
            blank = [""] * len(header)
            copies = (
                [["Nightly profile", *blank[1:]], blank, header, blank, *rows, blank],
                [[name.lower() for name in header], *rows],
                [["", *row] for row in (header, *rows)],
                [row[::-1] for row in (header, *rows)],
                [header, *with_decimal_commas(rows)],
            )
            for copy in copies:
                for delimiter in ",;\t":
                    text = text_of(copy, delimiter, csv.QUOTE_MINIMAL)
                    self.assertEqual(self.records(text), clean, text)

    def test_a_number_that_can_be_read_in_two_ways_is_refused(self):
        for unit, value in (("Kbyte", "4,096"), ("byte", "100.000"), ("Kbyte", "4.096.000")):
            text = text_of([DETAILS, detail("k", DYNAMIC, unit, value)], ";")
            self.assertRegex(self.refusal(text), f"p.csv:2: error: '{value}'.* decimal mark")

    def test_the_rounding_bounds_the_real_size(self):
        # Each real size, as ncu rounds it. The last two share one record.
        for real, unit, values in (
            (4, "Kbyte", ["0.00"]),
            (104999, "Mbyte", ["0.10"]),
            (4105, "Kbyte", ["4.096000", "4.10"]),
        ):
            runs = [text_of([DETAILS, detail("k", DYNAMIC, unit, value)]) for value in values]
            (record,) = self.records("".join(runs))["k"]
            self.assertLessEqual(
                abs(real - record["dynamic_shared_bytes"]), record["rounding_bytes"]
            )

    def test_a_rounded_static_size_cannot_settle_a_close_budget(self):
        rows = [DETAILS, detail("k", DYNAMIC, "byte", "0"), detail("k", STATIC, "Kbyte", "4.10")]
        self.ptxres(self.write("p.csv", text_of(rows)), "--max-smem", "4096", code=2)
        self.write("k.ptx", HEADER + kernel(shared=4096))
        self.ptxres("--static", "k.ptx", "--launches", "p.csv", "--max-smem", "4096")

    def test_a_lost_row_is_an_error(self):
        header = text_of([DETAILS])
        whole = text_of([detail("a", DYNAMIC, "byte", "64")])
        last = text_of([detail("b", DYNAMIC, "byte", "100,000", number=1)])
        for length in range(1, last.index("100,000") + len("100,000") + 1, 7):
            for rest in ("", "\n" + whole, "\n" + header + whole):
                self.assertIn("p.csv:3: error", self.refusal(header + whole + last[:length] + rest))
        for text, words in (
            (header + whole + last.replace('"b"', '""'), "does not fit its header"),
            (header + whole + "1,2131,b", "cut short"),
            (last + header + whole, "no header above it"),
            (header + whole + whole.replace("64", "128"), "another size"),
            ("==ERROR== LaunchFailed\n" + header + whole, "launches may be missing"),
            (header + whole + "==ERROR== The application returned an error code (11).", "missing"),
        ):
            self.assertIn(words, self.refusal(text))


if __name__ == "__main__":
    main()

"""Zips, tars and compressed files read as the folders that they hold."""

import gzip
import io
import json
import struct
import tarfile
import zipfile

from harness import HEADER, Case, kernel, log_block, main

METADATA = json.dumps({"num_warps": 4, "num_stages": 2, "shared": 8192})
DYNAMIC = HEADER + ".extern .shared .b8 pool[];\n" + kernel("fused", body="st.shared.u8 [pool], 1;")
TREE = {
    "lib/a.ptx": HEADER + kernel("a", 100),
    "cache/H/fused.json": METADATA,
    "lib/dépôt b.ptx": HEADER + kernel("b", 200),
    "logs/build.log": log_block("c", shared=300),
    "cache/H/fused.ptx": DYNAMIC,
    "README.md": "Nothing here.\n",
}
FIGURES = {"a": 100, "b": 200, "c": 300, "fused": 8192}


def encoded(content):
    return content.encode() if isinstance(content, str) else content


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(encoded(content))
            archive.addfile(info, io.BytesIO(encoded(content)))
    return stream.getvalue()


def zstd_frame(content):
    """One block that is stored as it is."""
    return (
        b"\x28\xb5\x2f\xfd\xa0"
        + struct.pack("<I", len(content))
        + struct.pack("<I", len(content) << 3 | 1)[:3]
        + content
    )


class Containers(Case):
    def figures(self, *arguments, **options):
        return {
            name: row["usage"]["total_shared_bytes"]
            for name, row in self.rows("--static", *arguments, **options).items()
        }

    def test_zips_in_a_row_are_not_read_as_the_last(self):
        first, second = (zipped({f"{name}.ptx": HEADER + kernel(name)}) for name in "ab")
        done = self.ptxres("--static", self.write("k.zip", first + second), code=2)
        self.assertIn("several zips", done.stderr)

    def test_each_kind_gives_the_figures_of_its_folder(self):
        for name, content in TREE.items():
            self.write("tree/" + name, content)
        self.assertEqual(self.figures("tree"), FIGURES)
        kinds = {
            "k.whl": zipped(TREE),
            "k.pt2": zipped(TREE, zipfile.ZIP_STORED),
            "k.tar": tarred(TREE),
            "k.tgz": gzip.compress(tarred(TREE)),
            "k.tar.zst": zstd_frame(tarred(TREE)),
            "nested.zip": zipped({"inner.tar.gz": gzip.compress(tarred({"k.whl": zipped(TREE)}))}),
        }
        for name, content in kinds.items():
            with self.subTest(name):
                self.assertEqual(
                    self.figures(self.write(name, content), env={"LANG": "C"}), FIGURES
                )
        self.assertEqual(
            self.rows("--static", "nested.zip")["b"]["path"],
            "nested.zip/inner.tar.gz/k.whl/lib/dépôt b.ptx",
        )
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])

    def test_one_compressed_file_is_that_file(self):
        self.write("k.gz", gzip.compress(log_block(shared=300).encode()))
        self.write("saved.zst", zstd_frame(self.ptxres("--json", "k.gz").stdout.encode()))
        self.assertEqual(
            (self.figures("k.gz"), self.figures("saved.zst")), ({"k": 300}, {"k": 300})
        )

    def test_the_logs_of_a_ci_run(self):
        logs = {"0_build.txt": log_block(shared=300), "1_test.txt": "passed\n"}
        self.assertEqual(self.figures(self.write("logs.zip", zipped(logs))), {"k": 300})

    def test_one_in_a_folder_is_read(self):
        self.write("d/k.log", log_block(shared=300))
        for name in ("a.zip", "b.zip"):
            self.write("d/" + name, zipped(TREE))
        members = self.report("--static", "d/a.zip", "d/b.zip")["kernels"]
        self.assertTrue(members)
        paths = [row["path"] for row in self.report("--static", "d")["kernels"]]
        self.assertCountEqual(paths, [*(row["path"] for row in members), "d/k.log"])

    def test_damage_names_its_member_and_costs_no_other(self):
        whole = zipped(TREE)
        start = whole.index("dépôt b.ptx".encode()) + len("dépôt b.ptx".encode())
        for place in (start, start + 30):
            self.write("k.zip", whole[:place] + b"\xff\xff\xff\xff" + whole[place + 4 :])
            report = self.report("--static", "k.zip", code=2)
            self.assertEqual(self.finding(report, "bad-input")["file"], "k.zip/lib/dépôt b.ptx")
            self.assertEqual({row["name"] for row in report["kernels"]}, {"a", "c", "fused"})

    def test_a_damaged_header_names_its_member(self):
        content = bytearray(zipped(TREE))
        content[content.index(b"logs/build.log") - 30] = 0  # The name follows 30 bytes of header.
        self.assertRegex(
            self.ptxres("--static", self.write("k.zip", bytes(content)), code=2).stderr,
            "damaged .*logs/build.log",
        )

    def test_a_damaged_directory_costs_no_member(self):
        front, _, back = zipped(TREE).rpartition(b"PK\1\2")
        self.assertEqual(
            self.figures(self.write("k.zip", front + b"XX\1\2" + back), code=2), FIGURES
        )

    def test_a_cut_or_altered_stream_is_an_error(self):
        whole = gzip.compress(tarred(TREE), 0)
        for content in (
            whole[: len(whole) // 4],
            whole.replace(b"tile[100]", b"tile[101]"),
            zipped(TREE)[:400],
            zstd_frame(tarred(TREE))[:2000],
        ):
            self.assertIn(
                "[bad-input]", self.ptxres("--static", self.write("k", content), code=2).stderr
            )

    def test_a_tar_ends_only_at_its_last_marker(self):
        first, second = (tarred({name: TREE[name]}) for name in ("lib/a.ptx", "logs/build.log"))
        self.assertEqual(
            self.figures(self.write("k.tgz", gzip.compress(first) + gzip.compress(second))),
            {"a": 100, "c": 300},
        )
        # A header and the first member's text take 512 bytes each.
        for content in (
            first[:1024],
            gzip.compress(first[:1024]),
            first[:1024] + bytes(512) + second[512:],
        ):
            self.assertEqual(self.figures(self.write("k", content), code=2), {"a": 100})

    def test_a_library_that_git_has_not_fetched_is_an_omission(self):
        self.write(
            "k.zip",
            zipped(
                {**TREE, "lib/libk.so": "version https://git-lfs.github.com/spec/v1\nsize 12\n"}
            ),
        )
        self.assertIn(
            "git lfs pull", self.ptxres("--static", "k.zip", "--max-smem", "48K", code=2).stderr
        )

    def test_limits(self):
        nested = HEADER + kernel()
        for _ in range(18):
            nested = zipped({"k.ptx": nested})
        self.assertIn(
            "nested more than 16 deep", self.ptxres(self.write("deep.zip", nested), code=2).stderr
        )
        claims_much = bytearray(zipped({"k.log": " " * 1_000_000}))
        for field in (22, claims_much.rindex(b"PK\1\2") + 24):
            struct.pack_into("<I", claims_much, field, 1 << 31)
        self.assertIn(
            "more than 250 times its size",
            self.ptxres(self.write("large.zip", bytes(claims_much)), code=2).stderr,
        )

    def test_source_picks_files(self):
        self.write("k.zip", zipped(TREE))
        for name, content in TREE.items():
            self.write("build/" + name, content)
        choices = (
            (["a.*"], {"a"}),
            (["lib/*"], {"a", "b"}),
            ([r"lib\*"], {"a", "b"}),
            (["b*"], {"c"}),
            (["a.ptx", "fused.ptx"], {"a", "fused"}),
        )
        for root in ("k.zip", "build"):
            for globs, names in choices:
                self.assertEqual(
                    set(self.figures(root, *(f"--source={glob}" for glob in globs))),
                    names,
                    (root, globs),
                )
            self.finding(
                self.report("--static", root, "--source", "a.ptx", "--source", "z.ptx"),
                "unused-selector",
            )
            self.assertIn("--source z.ptx", self.ptxres(root, "--source", "z.ptx", code=2).stderr)

    def test_source_files_in_a_folder_are_passed_over(self):
        self.write("d/k.log", log_block())
        for name, content in (
            ("a.h", "// c\n#include <a.h>\n"),
            ("b.S", ".extern main\n"),
            ("c.inc", HEADER + "%s"),
        ):
            self.write("d/" + name, content)
        self.assertEqual(self.ptxres("d").stderr, "")


class Autotuners(Case):
    def candidate(self, folder, warps, shared=1024):
        self.write(f"cache/{folder}/fused.ptx", DYNAMIC)
        self.write(
            f"cache/{folder}/fused.json",
            json.dumps({"num_warps": warps, "num_stages": 3, "num_ctas": 1, "shared": shared}),
        )

    def variants(self, *arguments, **options):
        return [
            row.get("variant") for row in self.report("--static", *arguments, **options)["kernels"]
        ]

    def test_inductor_names_its_winner(self):
        self.candidate("A", 4)
        self.assertEqual(self.variants("cache"), [None])
        self.candidate("B", 8)
        self.assertEqual([variant["chosen"] for variant in self.variants("cache")], [None, None])
        self.write(
            "cache/x.best_config",
            json.dumps(
                {"XBLOCK": 64, "num_warps": 8, "time_taken_ms": 3, "triton_cache_hash": "B"}
            ),
        )
        expected = [
            {"settings": {"num_warps": 4, "num_stages": 3}, "chosen": False},
            {"settings": {"XBLOCK": 64, "num_warps": 8, "num_stages": 3}, "chosen": True},
        ]
        self.ptxres("--static", "cache", "--json", "-o", "saved.json")
        self.assertEqual(
            (self.variants("cache"), self.variants("saved.json")), (expected, expected)
        )
        self.assertRegex(
            self.ptxres("--static", "cache").stdout,
            r"\nfused\n  num_warps=4 .*\n  XBLOCK=64 num_warps=8 \(chosen\)",
        )

    def test_top_labels_a_candidate_against_those_left_out(self):
        self.candidate("A", 4)
        self.candidate("B", 8, shared=2048)
        text = self.ptxres("--static", "cache", "--top", 1, "--max-smem", 100, code=1).stdout
        self.assertRegex(text, r"\nfused num_warps=8 ")
        for warps in (4, 8):
            self.assertIn(f"error: fused num_warps={warps} [", text)

    def test_triton_lists_its_timings(self):
        for folder, warps in (("A", 4), ("B", 8), ("C", 16), ("D", 16)):
            self.candidate(folder, warps)
        timings = [
            (
                {
                    "kwargs": {"N": size},
                    "num_warps": warps,
                    "num_stages": 3,
                    "num_ctas": 1,
                    "maxnreg": None,
                },
                [time] * 3,
            )
            for size, warps, time in (
                (32, 4, 2.0),
                (64, 8, 1.0),
                (64, 16, float("inf")),
                (128, 16, 3.0),
            )
        ]
        self.write(
            "cache/T/fused.autotune.json", json.dumps({"key": [], "configs_timings": timings})
        )
        found = [
            (variant["settings"].get("N"), variant["chosen"]) for variant in self.variants("cache")
        ]
        self.assertEqual(found, [(32, False), (64, True), (None, False), (None, False)])

    def test_only_a_loser_may_be_too_large(self):
        self.candidate("A", 4, shared=200_000)
        self.ptxres("--static", "cache", code=1)
        self.candidate("B", 4)
        self.ptxres("--static", "cache", code=1)
        self.candidate("B", 8)
        self.assertEqual(
            self.finding(self.report("--static", "cache"), "launch")["severity"], "note"
        )
        self.write("cache/x.best_config", json.dumps({"triton_cache_hash": "A"}))
        self.ptxres("--static", "cache", code=1)


if __name__ == "__main__":
    main()

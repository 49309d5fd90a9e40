"""What Triton's and NVIDIA Warp's caches say beside their code."""

import json
import shutil

from harness import Case, kernel, main, needs

POOL = ".address_size 64\n.extern .shared .align 16 .b8 pool[];\n"
STORE = "st.shared.u32 [pool], 1;"


def module(arch, *names):
    entries = "".join(kernel(name, body=STORE) for name in names)
    return f".version 8.0\n.target {arch}\n{POOL}{entries}"


class Triton(Case):
    def cache(self, entries, times, has_ir, arch="sm_90a"):
        """Entries are a folder's configured and total warps, and times each configuration's."""
        shutil.rmtree(self.dir / "cache", ignore_errors=True)
        for folder, (configured, total) in entries.items():
            metadata = {"num_warps": total, "num_stages": 3, "shared": 1024}
            self.write(f"cache/{folder}/mm.ptx", module(arch, "mm"))
            self.write(f"cache/{folder}/mm.json", json.dumps(metadata))
            if has_ir:
                attributes = (
                    f'"ttg.total-num-warps" = {total} : i32, "ttg.num-warps" = {configured}'
                )
                self.write(f"cache/{folder}/mm.ttgir", f"module attributes {{{attributes} : i32}}")
        timings = [
            [{"kwargs": {"N": number}, "num_warps": warps, "num_stages": 3}, [time]]
            for number, (warps, time) in enumerate(times)
        ]
        self.write("cache/tuner/mm.autotune.json", json.dumps({"configs_timings": timings}))

    def chosen(self, path="cache"):
        rows = self.report("--static", path)["kernels"]
        return {row["path"].split("/")[-2]: row["variant"]["chosen"] for row in rows}

    def test_the_ir_names_a_specialised_winner(self):
        self.cache({"A": (4, 8), "B": (8, 12)}, [(4, 0.1), (8, 0.2)], has_ir=True)
        shutil.make_archive(str(self.dir / "packed"), "gztar", self.dir, "cache")
        for path in ("cache", "packed.tar.gz"):
            self.assertEqual(self.chosen(path), {"A": True, "B": False})
        rows = self.report("--static", "cache")["kernels"]
        blocks = sorted(row["launch"]["block"] for row in rows)
        self.assertEqual(blocks, [8 * 32, 12 * 32])

    def test_without_it_a_possible_winner_is_unknown(self):
        for times in ([(4, 0.1), (8, 0.2)], [(4, 0.2), (8, 0.1)]):
            self.cache({"A": (4, 8), "B": (8, 12)}, times, has_ir=False)
            self.assertEqual(self.chosen(), {"A": None, "B": None})
        entries = {"A": (4, 8), "B": (4, 4), "C": (8, 8)}
        self.cache(entries, [(4, 0.1), (4, 0.2), (8, 0.3)], has_ir=False)
        self.assertIsNone(self.chosen()["A"])

    def test_totals_settle_it_where_no_warps_were_added(self):
        self.cache({"A": (4, 4), "B": (8, 8)}, [(4, 0.1), (8, 0.2)], has_ir=False)
        self.assertEqual(self.chosen(), {"A": True, "B": False})
        self.cache({"B": (8, 8)}, [(4, 0.1), (8, 0.2)], has_ir=False, arch="sm_80")
        self.assertEqual(self.chosen(), {"B": False})


class Warp(Case):
    STEM = "cache/wp_sim.collide_6ae5a38/wp_sim.collide_6ae5a38"
    SIZES = {"flip_forward": 16384, "flip_backward": 32768, "scale_forward": 4}

    def setUp(self):
        super().setUp()
        metadata = {f"{name}_smem_bytes": size for name, size in self.SIZES.items()}
        self.write(f"{self.STEM}.meta", json.dumps(metadata))
        self.ptx = self.write(f"{self.STEM}.sm90a.ptx", module("sm_90a", *self.SIZES))

    def sizes(self, path):
        rows = self.rows("--static", path)
        return {name: row["usage"]["dynamic_shared_bytes"] for name, row in rows.items()}

    def test_the_sizes_in_a_folder_a_file_and_a_container(self):
        shutil.make_archive(str(self.dir / "packed"), "zip", self.dir, "cache")
        for path in ("cache", self.ptx, "packed.zip"):
            self.assertEqual(self.sizes(path), self.SIZES)
        (record,) = self.rows("--static", "cache")["flip_forward"]["recorded_launches"]
        self.assertEqual((record["source"], record["block"]), ("warp", None))

    @needs("ptxas")
    def test_beside_a_cubin(self):
        cubin = f"{self.STEM}.sm90.cubin"
        self.run_tool("ptxas", "-arch=sm_90a", self.ptx, "-o", cubin)
        self.assertEqual(self.sizes(cubin), self.SIZES)

    def test_another_programs_file_is_passed_over(self):
        for content in ("fileFormatVersion: 2\n", '{"flip_forward": 7', b"\xff\xfe\x00", ""):
            self.write(f"{self.STEM}.meta", content)
            self.assertEqual(self.sizes("cache"), dict.fromkeys(self.SIZES))

    def test_damage_names_the_file(self):
        for content in ('{"flip_forward_smem_bytes": 163', '{"flip_forward_smem_bytes": -1}'):
            self.write(f"{self.STEM}.meta", content)
            self.assertIn(".meta", self.ptxres("--static", "cache", code=2).stderr)


if __name__ == "__main__":
    main()

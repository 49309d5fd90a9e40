"""Binaries that the real toolchain makes, whole and damaged."""

import json
import re
import struct

from harness import HEADER, SAMPLES, Case, kernel, main, needs, printed_figures

LOCAL_ARRAY = 'extern "C" __global__ void k(int* p) { int a[64]; for (int i = 0; i < 64; ++i) a[p[i] & 63] = i; *p = a[p[9] & 63]; }'


@needs("nvcc", "ptxas")
class Binaries(Case):
    def test_a_cubin_gives_what_ptxas_printed(self):
        self.run_tool("nvcc", "-ptx", "-arch=sm_80", self.write("local.cu", LOCAL_ARRAY))
        for source in (SAMPLES / "pressure.ptx", SAMPLES / "tile.ptx", SAMPLES / "staged.ptx", "local.ptx"):
            for arch in ("sm_80", "sm_90a", "sm_100f", "sm_120"):
                with self.subTest(source=source, arch=arch):
                    printed = printed_figures(self.run_tool("ptxas", "-v", "-arch", arch, source, "-o", "k.cubin").stderr)
                    rows = self.rows("--static", "k.cubin")
                    self.assertEqual({name: {key: row["measured"][key] for key in printed[name]} for name, row in rows.items()}, printed)
                    self.assertEqual({row["arch"] for row in rows.values()}, {arch})
        self.assertEqual((printed["k"]["frame_bytes"], printed["k"]["spill_store_bytes"]), (64 * 4, 0))

    @needs("cuobjdump")
    def test_containers_agree_with_cuobjdump(self):
        targets = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90", "-Xcompiler=-fPIC"]
        self.run_tool("nvcc", "-c", *targets, SAMPLES / "tile.cu", "-o", "an_object_with_a_long_name.o")
        self.run_tool("ar", "rc", "lib.a", "an_object_with_a_long_name.o")
        self.run_tool("nvcc", "-shared", "an_object_with_a_long_name.o", "-o", "lib.so")
        for mode in ("speed", "size"):
            self.run_tool("nvcc", "-fatbin", *targets, "-Xfatbin=-compress-all", f"--compress-mode={mode}", SAMPLES / "tile.cu", "-o", mode)
        expected = set()
        for part in self.run_tool("cuobjdump", "-res-usage", "lib.a").stdout.split("arch = ")[1:]:
            arch = part.split()[0]
            for name, registers, shared, bank in re.findall(r"Function (\S+):\s+REG:(\d+).*?SHARED:(\d+).*?CONSTANT\[0\]:(\d+)", part):
                expected.add((arch, name, int(registers), int(shared) - 1024 * (arch == "sm_90"), int(bank)))
        self.assertEqual(len(expected), 8)
        for name in ("an_object_with_a_long_name.o", "lib.a", "lib.so", "speed", "size"):
            rows = self.report("--static", name)["kernels"]
            self.assertEqual({(row["arch"], row["name"], *(row["measured"][key] for key in ("registers", "shared_bytes", "cmem0_bytes"))) for row in rows}, expected)
            self.assertEqual({(row["arch"], bool(row["predicted"])) for row in rows}, {("sm_80", True), ("sm_90", False)})
        self.assertEqual(self.report("lib.a")["modules"][0]["member"], "an_object_with_a_long_name.o")
        group = next(group for group in self.report("lib.a", "lib.so", "--group")["groups"] if group["name"] == "sum")
        code = sum(row["usage"]["code_bytes"] for row in rows if "sum" in row["name"])
        self.assertEqual((group["instantiations"], group["rows"], group["copies"], group["usage"]["code_bytes"]), (2, 8, 4, 2 * code))

    def test_embedded_ptx_is_assembled_only_when_asked(self):
        self.run_tool("nvcc", "-fatbin", "-arch=compute_80", SAMPLES / "staged.cu", "-o", "k.fatbin")
        self.assertIsNone(self.rows("k.fatbin")["reverse"]["measured"])
        self.assertEqual(self.rows("k.fatbin", "--require-ptxas")["reverse"]["measured"]["source"], "ptxas")

    def test_lto_objects_are_not_measurable(self):
        self.run_tool("nvcc", "-dc", "-gencode=arch=compute_80,code=lto_80", SAMPLES / "staged.cu", "-o", "k.o")
        self.finding(self.report("k.o", code=2), "not-measurable")

    def test_damage_costs_only_the_damaged_part(self):
        self.run_tool("nvcc", "-fatbin", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90",
                      "-Xfatbin=-compress-all", SAMPLES / "staged.cu", "-o", "k.fatbin")
        whole = (self.dir / "k.fatbin").read_bytes()
        second = 16 + sum(struct.unpack_from("<IQ", whole, 20))
        payload = second + struct.unpack_from("<I", whole, second + 4)[0]

        def patched(at, value):
            return whole[:at] + struct.pack("<Q", value) + whole[at + 8 :]

        cases = {"truncated": whole[: payload + 20], "false length": patched(second + 8, 1 << 62),
                 "bomb": patched(second + 56, 1 << 40), "corrupt": patched(payload, 0)}
        for name, data in cases.items():
            with self.subTest(name):
                self.run_tool("ar", "rc", f"{name}.a", self.write("member.bin", data))
                report = self.report(f"{name}.a", code=2)
                self.assertEqual([row["arch"] for row in report["kernels"]], ["sm_80"])
                self.assertRegex(self.finding(report, "bad-input")["message"], f"member.bin: .*offset {8 + 60 + payload}")
        self.ptxres("corrupt.a", "--arch", "80")  # The other architecture is never decompressed.

    def test_a_triton_cache_entry_is_one_row(self):
        text = HEADER.replace("sm_80", "sm_90a") + ".extern .shared .align 16 .b8 global_smem[];\n" + kernel("product", body="st.shared.u8 [global_smem], 1;")
        self.run_tool("ptxas", "-arch=sm_90a", self.write("cache/AB/product.ptx", text), "-o", "cache/AB/product.cubin")
        self.write("cache/AB/product.json", json.dumps({"name": "product", "shared": 131072, "num_warps": 8}))
        for inputs in (["cache"], [f"cache/AB/product.{extension}" for extension in ("cubin", "json", "ptx")]):
            (row,) = self.report("--static", *inputs)["kernels"]
            self.assertEqual((row["measured"]["source"], row["usage"]["total_shared_bytes"]), ("cubin", 131072))
            self.assertEqual([row["launch"][key] for key in ("block", "launches", "needs_opt_in")], [256, True, True])
        finding = self.finding(self.report("--static", "cache", "--arch", "sm_86", code=1), "launch")
        self.assertEqual((finding["value"], finding["limit"]), (131072, 99 * 1024))


if __name__ == "__main__":
    main()

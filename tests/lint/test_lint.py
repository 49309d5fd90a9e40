"""Each lint rule fires at its line, and is silent once the mistake is fixed."""

from harness import HEADER, SAMPLES, Case, kernel, main, needs

OUT_OF_RANGE = """__device__ __forceinline__ void put(float a, float b, unsigned at) {
  asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(at), "f"(a), "f"(b));
}
__global__ void k(float* data) {
  __shared__ __align__(16) float stage[64];
  float4 rows[ROWS] = {};
  rows[0].x = data[0];
  put(rows[0].x, rows[1].x, __cvta_generic_to_shared(stage));
  put(rows[4].x, rows[5].x, __cvta_generic_to_shared(stage + 2));
  data[0] = stage[threadIdx.x];
}
"""
SOURCE_NAME = """__global__ void k(float* data) {
  __shared__ float staged[16];
  ((volatile float*)staged)[threadIdx.x] = data[0];
#ifdef FIXED
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(data[1]) : "l"(__cvta_generic_to_shared(staged)));
#else
  asm volatile("ld.shared.f32 %0, [staged];" : "=f"(data[1]));
#endif
}
"""
REGISTERS = ".reg .b32 %r<5>; .reg .b64 %a<3>;"


class Lint(Case):
    def rules(self, body, module="", params="", code=0):
        report = self.report("lint", self.write("k.ptx", HEADER + module + kernel(body=REGISTERS + body, params=params)), code=code)
        return [finding["rule"] for finding in report["findings"]]

    def test_out_of_bounds_in_each_space(self):
        for offset, expected in (("12", []), ("13", ["out-of-bounds"]), ("-4", ["out-of-bounds"])):
            for space, where in (("shared", "body"), ("local", "body"), ("const", "module"), ("param", "params")):
                parts = {"body": "", where: f".{space} .align 4 .b8 v[16]" + ("" if where == "params" else ";")}
                parts["body"] += f"ld.{space}.u32 %r1, [v+{offset}];"
                self.assertEqual(self.rules(**parts, code=len(expected)), expected)

    def test_addresses_are_followed_through_registers(self):
        access = ".shared .b32 v[4]; mov.u64 %a1, v; add.s64 %a2, %a1, 8; ld.shared.u32 %r1, [%a2+8];"
        self.assertEqual(self.rules(access, code=1), ["out-of-bounds"])
        self.assertEqual(self.rules(access.replace("ld.shared", "mov.u64 %a2, %clock64; ld.shared")), [])

    def test_alignment(self):
        def load(before, align, offset):
            return (f".shared .b8 a[{before}]; .shared .align {align} .b8 v[64]; ld.shared.u8 %r0, [a];"
                    f"ld.shared.v4.u32 {{%r1, %r2, %r3, %r4}}, [v+{offset}];")

        self.assertEqual(self.rules(load(4, 16, 16)), [])
        self.assertEqual(self.rules(load(4, 16, 8), code=1), ["misaligned"])
        self.assertEqual(self.rules(load(4, 4, 0), code=1), ["misaligned"])
        self.assertEqual(self.rules(load(16, 4, 0)), ["unaligned-variable"])

    def test_parameters_may_be_stored_unwritten(self):
        self.assertEqual(self.rules("st.global.u32 [0], %r1;", code=1), ["unwritten-register"])
        self.assertEqual(self.rules(".param .b32 p; st.param.b32 [p], %r1;"), [])

    def test_labels_and_special_registers_are_known(self):
        self.assertEqual(self.rules("bra later; mov.u32 %r1, %tid.x; later:"), [])
        self.assertEqual(self.rules("mov.u32 %r1, %r5;", code=1), ["unknown-symbol"])

    def test_unreferenced_shared_memory(self):
        self.assertEqual(self.rules(".shared .b8 idle[100];"), ["unreferenced-shared"])
        self.ptxres("lint", "k.ptx", "--deny", "unreferenced-shared", code=1)

    def test_launch_bounds_depend_on_the_target(self):
        self.write("k.ptx", HEADER + ".entry k() .maxntid 1024 .minnctapersm 2 { ret; }")
        self.assertEqual(self.report("lint", "k.ptx")["findings"], [])
        self.assertIn("sm_86 holds 1", self.finding(self.report("lint", "k.ptx", "--arch", "86"), "launch-bounds")["message"])

    @needs("nvcc")
    def test_an_index_past_a_register_array(self):
        self.write("k.cu", OUT_OF_RANGE)
        for flags, rule in (([], "unwritten-register"), (["-G"], "out-of-bounds")):
            finding = self.finding(self.report("lint", "k.cu", "--", "-w", "-DROWS=4", *flags, code=1), rule)
            self.assertEqual((finding["file"].rsplit("/", 1)[-1], finding["line"]), ("k.cu", 9))
            self.assertEqual(self.report("lint", "k.cu", "--", "-DROWS=8", *flags)["findings"], [])

    @needs("nvcc")
    def test_a_source_name_in_inline_assembly(self):
        self.run_tool("nvcc", "-ptx", "-lineinfo", self.write("k.cu", SOURCE_NAME))
        finding = self.finding(self.report("lint", "k.ptx", code=1), "unknown-symbol")
        self.assertEqual(finding["line"], 7)
        self.assertIn("nearest declared names are k(float*)::staged", finding["message"])
        self.assertEqual(self.report("lint", "k.cu", "--", "-DFIXED")["findings"], [])

    def test_the_samples_are_clean(self):
        self.assertEqual(self.report("lint", *SAMPLES.glob("*.ptx"), "--allow", "not-followed")["findings"], [])


if __name__ == "__main__":
    main()

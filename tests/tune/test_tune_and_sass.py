"""`tune` and `sass`, against the real tools."""

import re

from harness import SAMPLES, Case, main, needs, printed_figures


class TuneAndSass(Case):
    @needs("nvcc")
    def test_each_trial_gives_what_it_promised_once_pasted(self):
        (tuning,) = self.report("tune", SAMPLES / "pressure.cu", "--arch", "80", "--kernel", "roomy", "--block", "128")["kernels"]
        self.assertGreater(tuning["advice"]["occupancy"], tuning["trials"][0]["occupancy"])
        self.assertEqual(tuning["advice"]["spill_store_bytes"], 0)
        for trial in (tuning["advice"], tuning["trials"][-1]):
            self.write("k.cu", f"#define BOUNDS {trial['launch_bounds']}\n" + (SAMPLES / "pressure.cu").read_text())
            real = printed_figures(self.run_tool("nvcc", "-cubin", "-arch=sm_80", "-Xptxas=-v", "k.cu").stderr)["roomy"]
            for key in ("registers", "spill_store_bytes", "spill_load_bytes"):
                self.assertEqual(trial[key], real[key])

    @needs("ptxas")
    def test_existing_bounds_are_replaced_and_no_gain_is_said(self):
        arguments = ("tune", SAMPLES / "pressure.ptx", "--kernel", "squeezed")
        trials = self.report(*arguments)["kernels"][0]["trials"]
        self.assertGreater(trials[1]["registers"], trials[0]["registers"])
        self.assertIn("There is no free gain", self.ptxres(*arguments).stdout)

    @needs("ptxas", "nvdisasm")
    def test_spills_by_line_sum_to_the_totals_of_ptxas(self):
        for arch in ("sm_80", "sm_90", "sm_100"):
            real = printed_figures(self.run_tool("ptxas", "-v", "-arch", arch, SAMPLES / "pressure.ptx").stderr)["squeezed"]
            (code,) = self.report("sass", SAMPLES / "pressure.ptx", "--arch", arch, "--kernel", "squeezed", "--listing")["kernels"]
            self.assertGreater(real["spill_store_bytes"], 0)
            for key in ("spill_store_bytes", "spill_load_bytes"):
                self.assertEqual(sum(line[key] for line in code["lines"]), real[key])
            self.assertTrue(0 < code["peak_live_registers"] <= real["registers"])
            self.assertTrue(all(re.search("STL|LDL", line["text"]) for line in code["listing"] if line["spill"]))
            self.assertEqual(max(len(line["inlined_at"]) for line in code["lines"]), 2)  # blend, in churn, in squeezed.

    @needs("ptxas", "nvdisasm")
    def test_the_mix_shows_loads_that_ptxas_merged(self):
        loads = "".join(f"ld.shared.f32 %f{i}, [s+{4 * i}];\n" for i in range(4))
        self.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() {\n.reg .f32 %f<4>; .shared .align 16 .f32 s[4];\n"
                   + loads + ".reg .b64 %a; mov.u64 %a, %clock64; st.global.v4.f32 [%a], {%f0, %f1, %f2, %f3};\n}\n")
        (code,) = self.report("sass", "k.ptx")["kernels"]
        self.assertEqual({row["bits"]: (row["ptx"], row["sass"]) for row in code["mix"] if row["class"] == "shared load"}, {32: (4, 0), 128: (0, 1)})
        self.assertEqual({line["file"] for line in code["lines"]}, {"k.ptx"})

    def test_a_missing_nvdisasm_says_how_to_get_it(self):
        self.assertIn("cuda-nvdisasm", self.ptxres("sass", SAMPLES / "staged.ptx", "--nvdisasm", "/no/such", code=2).stderr)


class LocalMemory(Case):
    @needs("nvcc", "nvdisasm")
    def test_spills_in_loops_at_255_registers(self):
        source = """__global__ void k(float* p, int n) {
          float a[300], table[64];
          _Pragma("unroll") for (int i = 0; i < 300; i++) a[i] = p[i * n];
          _Pragma("unroll 1") for (int i = 0; i < n; i++) table[i] = p[i];
          _Pragma("unroll 1") for (int j = 0; j < n; j++) _Pragma("unroll 1") for (int k = 0; k < j; k++) {
            _Pragma("unroll") for (int i = 0; i < 300; i++) a[i] = a[i] * p[k] + a[(i + 1) % 300];
          }
          _Pragma("unroll") for (int i = 0; i < 300; i++) p[i * n] = a[i] + table[n];
        }"""
        (code,) = self.report("sass", self.write("k.cu", source), "--arch", "80")["kernels"]
        lines = {line["line"]: line for line in code["lines"]}
        self.assertEqual((code["registers"], lines[6]["spill_loop_depth"], lines[8]["spill_loop_depth"]), (255, 2, 0))
        self.assertEqual((lines[4]["local_stores"], lines[8]["local_loads"]), (1, 1))
        self.assertNotEqual(code["peak_live_registers"] is None, code["why_no_live_registers"] is None)


if __name__ == "__main__":
    main()

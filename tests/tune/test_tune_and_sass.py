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


if __name__ == "__main__":
    main()

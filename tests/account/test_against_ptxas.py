"""Predictions against the real ptxas: random modules, and corners that they do not reach."""

from harness import HEADER, PTXRES, SAMPLES, Case, kernel, main, needs, printed_figures
from random_modules import compare, compare_seed

SETUP = ".reg .b32 %x, %y, %z, %w; .reg .b64 %o; mov.u64 %o, %clock64; mov.u32 %x, %clock;\n"


def touch(*names):
    return "".join(f"st.volatile.shared.u8 [{name}], 1;\n" for name in names)


def fetch(*operands):
    return "".join(f"tex.1d.v4.s32.s32 {{%x, %y, %z, %w}}, [{names}, {{%x}}]; st.global.u32 [%o], %x;\n" for names in operands)


HELPER = ".func helper() { .shared .b8 hidden[40]; ret; }\n"
CORNERS = {
    "a range's elements are placed when first named": kernel(body=".shared .align 16 .u8 s<4>; .shared .u8 y[3];" + touch("s1", "y")),
    "a constant range": ".const .align 16 .u8 c<4>; .const .u8 y[3];" + kernel(body=SETUP + "ld.const.u8 %x, [c1];"),
    "a register range hides a variable": ".shared .u32 s1[10];" + kernel(body=".reg .b32 s<3>;" + touch("s1")),
    "a name is the module's until the block declares it": ".shared .u32 s[10];" + kernel(body=touch("s") + ".shared .u32 s[1];"),
    "names that look like registers, labels and branches": ".shared .u8 %s[3], $Lx[5], bravo[9];" + kernel(body=touch("%s", "$Lx", "bravo") * 9),
    "a declaration and a definition are one variable": ".extern .const .u32 c[]; .visible .const .u8 d; .visible .const .u32 c[3];" + kernel(),
    "an empty initialiser is none": ".global .u8 g[4] = {}; .global .align 8 .u8 h;" + kernel(),
    "an initialiser gives whole rows": ".const .v2 .u32 v[] = {{1, 2}, {3, 4}}; .const .u16 r[][3] = {{1}, {2 + (3 << 1), 4}};" + kernel(),
    "literals in every base": kernel(body=".shared .u8 a[010], b[0x10U], c[0b11], d[WARP_SZ];"),
    "a zero-sized extern array is dynamic": ".extern .shared .align 32 .u32 d[0];" + kernel(shared=3),
    "an alias reaches its target": HELPER + ".func other(); .alias other, helper;" + kernel(body="call other;"),
    "an indirect call": HELPER + ".global .u64 t = helper;" + kernel(body=SETUP + "p: .callprototype _ (); call %o, (), p;"),
    "a pointer to a table reaches nothing": HELPER + ".global .u64 t = helper; .global .u64 p = t;" + kernel(body=SETUP + "ld.global.u64 %o, [p];"),
    **{f"a table that is first named by {first}": HELPER + ".global .u64 t = helper;" + kernel("j", body=SETUP + first) + kernel(body=SETUP + "mov.u64 %o, t;")
       for first in ("ld.global.u64 %o, [t];", "mov.u64 %o, t;")},
    "recursion counts once": ".func r() { .shared .b8 s[9]; call r; ret; }" + kernel(body="call r;"),
    "an over-aligned first parameter": kernel(params=".param .align 64 .b8 a[4], .param .u8 b"),
    "a final texture parameter": kernel(params=".param .u8 a, .param .texref t"),
    "texture and sampler pairs": ".global .texref t, u; .global .samplerref s, r;" + kernel(body=SETUP + fetch("t, s", "u, s", "t, r")),
    "texture slots follow the longest parameter list": ".global .texref t;" + kernel(body=SETUP + fetch("t")) + kernel("j", params=".param .b8 p[201]"),
    "variables of one size fall as in ptxas's merge sort": "".join(f"{'.visible ' * (i % 3 == 0)}.global .u8 g{i}{' = 1' * (i > 6)};" for i in range(12)) + kernel(),
    "large parameters": kernel(params=".param .u8 a, .param .align 256 .b8 b[5000]"),
}
OLD = {
    "parameters in the body": ".version 1.2\n.target sm_10, map_f64_to_f32\n.entry k { .param .u8 a; .param .u64 b; .shared .f64 s[3]; exit; }",
    "a prototype with no semicolon": ".version 2.3\n.target sm_20\n.address_size 64\n.visible .func f ()\n.visible .func f () { ret; }\n.entry k { exit; }",
}


@needs("ptxas")
class AgainstPtxas(Case):
    def check(self, result):
        self.assertIsNotNone(result, "ptxas rejected the module")
        self.assertEqual(result[1], [])

    def test_random_modules(self):
        for seed in range(25):
            for arch in ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120"):
                with self.subTest(seed=seed, arch=arch):
                    self.check(compare_seed(PTXRES, "ptxas", seed, arch))

    @needs("nvdisasm")
    def test_shared_offsets_in_the_machine_code(self):
        for seed in range(100, 112):
            with self.subTest(seed=seed):
                self.check(compare_seed(PTXRES, "ptxas", seed, "sm_80", offsets=True))

    def test_figures_called_exact_in_other_modes_are(self):
        for option in ("-g", "-c"):
            # ptxas crashes on some valid modules under -g.
            results = [compare_seed(PTXRES, "ptxas", seed, "sm_80", [option]) for seed in range(200, 230)]
            self.assertGreater(sum(map(bool, results)), 8)
            self.assertEqual([fault for result in results if result for fault in result[1]], [])

    def test_texture_slots_in_other_modes(self):
        textures = HEADER + ".global .texref t, u, unused; .func unreached() {" + SETUP + fetch("u") + "}"
        other = kernel("j", params=".param .b8 p[101]")
        for option in ("-g", "-Ofc=max", "-ewp"):
            for entries in (kernel(), kernel() + other, kernel(body=SETUP + fetch("t")) + other):
                with self.subTest(option=option, entries=entries):
                    self.check(compare(PTXRES, "ptxas", textures + entries, "sm_80", [option]))
                    self.assertNotIn("cmem0_bytes", self.rows("--static", "-Xptxas", option, self.write("k.ptx", textures + entries))["k"]["estimates"])

    def test_corners(self):
        for name, text in CORNERS.items():
            header = HEADER.replace("8.0", "8.1").replace("sm_80", "sm_80, texmode_independent" if "samplerref" in text else "sm_80")
            for arch in ("sm_80", "sm_90", "sm_100"):
                with self.subTest(name, arch=arch):
                    self.check(compare(PTXRES, "ptxas", header + text, arch))

    def test_old_forms(self):
        for name, text in OLD.items():
            with self.subTest(name):
                self.check(compare(PTXRES, "ptxas", text, "sm_80"))

    def test_measured_half_is_what_ptxas_prints(self):
        for sample in sorted(SAMPLES.glob("*.ptx")):
            for arch in ("sm_80", "sm_90"):
                printed = printed_figures(self.run_tool("ptxas", "-v", "-arch", arch, sample).stderr)
                rows = self.rows(sample, "--arch", arch)
                self.assertEqual({name: {key: row["measured"][key] for key in printed[name]} for name, row in rows.items()}, printed)
                for row in rows.values():
                    for metric in ("shared_bytes", "const_bytes", "param_bytes", "cmem0_bytes", "global_bytes"):
                        self.assertEqual(row["predicted"][metric], row["measured"][metric])

    def test_limits_are_where_ptxas_puts_them(self):
        cases = [("sm_80", kernel(shared=49152 + over), over) for over in (0, 1)]
        cases += [("sm_80", f".const .b8 c[{65536 + over}];" + kernel(), over) for over in (0, 1)]
        cases += [("sm_90", kernel(params=f".param .b8 p[{4352 + over}]"), over) for over in (0, 1)]
        for arch, text, over in cases:
            self.write("k.ptx", HEADER + text)
            self.run_tool("ptxas", "-arch", arch, "k.ptx", code=255 * over)
            for flags in ([], ["--static"]):
                findings = self.report("k.ptx", "--arch", arch, *flags, code=over)["findings"]
                self.assertEqual([finding["value"] - finding["limit"] for finding in findings], [1] * over)

    def test_gaps_get_their_causes(self):
        def causes(row):
            return {gap["metric"]: gap["cause"] for gap in row["differences"]}

        self.assertEqual(causes(self.rows(SAMPLES / "pressure.ptx")["squeezed"])["stack_bytes"], "spills")
        promoted = SETUP + ".local .u32 a[9]; st.local.u32 [a+4], %x; ld.local.u32 %y, [a+4]; st.global.u32 [%o], %y;"
        self.write("k.ptx", HEADER + kernel(body=promoted + "bra end; bar.sync 3; end:"))
        self.assertEqual(causes(self.rows("k.ptx")["k"]), {"frame_bytes": "promoted", "stack_bytes": "promoted", "barriers": "optimised"})

    def test_explain_names_the_trigonometric_slow_path(self):
        text = self.ptxres("explain", SAMPLES / "pressure.ptx", "--kernel", "rotate").stdout
        self.assertRegex(text, "__internal_trig_reduction_slowpathd is .*Payne-Hanek.*Its 40 bytes of locals are on this kernel's stack")


if __name__ == "__main__":
    main()

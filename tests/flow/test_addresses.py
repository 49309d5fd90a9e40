"""Addresses whose numbers matter: where the shared window starts, and what moves between lanes."""

from harness import HEADER, Case, main

ARRAY = ".extern .shared .align 16 .b8 memory[];\n"
START = """.reg .b32 %a, %b, %t; .reg .b64 %w; .reg .pred %p; mov.u32 %t, %tid.x;"""
RESERVED = """mov.u32 %a, %reserved_smem_offset_1; cvt.u64.u32 %w, %a; cvta.shared.u64 %w, %w;
st.u32 [%w+32], 0;"""


class Addresses(Case):
    def module(self, body, header=HEADER + ARRAY):
        return self.write("k.ptx", f"{header}.entry k() .reqntid 32 {{\n{START}\n{body}\nret; }}\n")

    def sizes(self, body, arch="80", **parts):
        row = self.rows("--static", self.module(body, **parts), "--arch", arch)["k"]
        kinds = ("min", "likely", "max")
        return [row["predicted"][f"dynamic_shared_{kind}_bytes"] for kind in kinds]

    def leaves_its_variable(self, body, arch):
        report = self.report("lint", self.module(body), "--arch", arch, code=None)
        return any(finding["rule"] == "out-of-bounds" for finding in report["findings"])

    def test_the_window_starts_at_0_or_at_1024(self):
        rounded = "mov.u32 %a, memory; add.s32 %a, %a, 2047; and.b32 %a, %a, -2048;"
        toggled = ".shared .align 2048 .b8 two[2048]; mov.u32 %a, two; xor.b32 %a, %a, 1024;"
        store = "st.shared.u32 [%a], 0;"
        for arch, start in (("80", 0), ("89", 0), ("90", 1024), ("120", 1024)):
            self.assertEqual(self.sizes(rounded + store, arch), [start + 4] * 3)
            self.assertEqual(self.leaves_its_variable(toggled + store, arch), start != 0)

    def test_a_generic_pointer_is_never_null(self):
        stores = "@%p st.shared.u32 [memory+8192], 0; st.u32 [{}+4], 0;"
        wide = "cvta.shared.u64 %w, memory; setp.eq.u64 %p, %w, 0;" + stores.format("%w")
        self.assertEqual(self.sizes(wide), [8] * 3)
        narrow = "cvta.shared.u32 %a, memory; setp.eq.u32 %p, %a, 0;" + stores.format("%a")
        header = HEADER.replace("size 64", "size 32") + ARRAY
        self.assertEqual(self.sizes(narrow, header=header), [8] * 3)

    def test_a_toggle_between_two_arrays(self):
        start = ".shared .b32 ping[32], pong[32]; mov.u32 %a, ping; mov.u32 %b, pong;"
        for toggle in (
            "xor.b32 %b, %a, %b; xor.b32 %a, %a, %b;",
            "sub.s32 %b, %b, %a; add.s32 %a, %a, %b;",
        ):
            for arch in ("80", "90"):
                body = start + toggle + "st.shared.u32 [%a], 0;"
                self.assertFalse(self.leaves_its_variable(body, arch))

    def test_a_shuffle_in_segments(self):
        # The expected lane is the PTX ISA's pseudocode for shfl.sync.idx.
        for lane, index, clamp, mask in (
            (0, 5, 19, 16),
            (17, 3, 19, 16),
            (9, 14, 31, 24),
            (9, 4, 3, 0),
            (30, 37, 31, 0),
        ):
            last = (lane & mask) | (clamp & ~mask)
            source = (lane & mask) | (index & 31 & ~mask)
            body = (
                f"shfl.sync.idx.b32 %a, %t, {index}, {mask << 8 | clamp}, -1; mov.u32 %b, memory;"
                f"add.s32 %a, %a, %b; setp.eq.u32 %p, %t, {lane}; @%p st.shared.u8 [%a], 0;"
            )
            least, _, most = self.sizes(body)
            self.assertEqual(least, (source if source <= last else lane) + 1)
            self.assertGreaterEqual(most, least)

    def test_a_signed_result_fills_a_wider_register(self):
        for types in ("s32.s16", "s16.s32", "s8.u32", "s32.u32"):
            body = (
                f"mov.u32 %a, -4; cvt.{types} %w, %a; setp.ge.s64 %p, %w, 0;"
                "@%p st.shared.u32 [memory+8192], 0; st.shared.u32 [memory], 0;"
            )
            self.assertEqual(self.sizes(body), [4] * 3, types)

    def test_reserved_memory_is_not_dynamic(self):
        row = self.rows("--static", self.module(RESERVED))["k"]
        self.assertEqual(row["predicted"]["dynamic_shared_bytes"], 0)
        self.assertEqual(self.sizes(RESERVED + "st.shared.u32 [memory], 0;"), [4] * 3)
        self.assertFalse(self.leaves_its_variable(RESERVED, "80"))


if __name__ == "__main__":
    main()

"""The most dynamic shared memory that a kernel can touch, and where that must stay unknown."""

import time

from harness import HEADER, Case, main

START = """.reg .b32 %a, %b, %i, %n, %t, %v<4>; .reg .b64 %g, %w; .reg .pred %p, %q;
mov.u32 %b, memory; mov.u32 %t, %tid.x; ld.param.u32 %n, [n]; ld.param.u64 %g, [g];
st.shared.u8 [%b], 0;"""
# Writes word %i.
STORE = "mad.lo.s32 %a, %i, 4, %b; st.shared.u32 [%a], 0;"
POINTER = "cvta.shared.u64 %w, memory;"


def module(body, bounds="", before="", count=1):
    entries = (
        f".entry k{i}(.param .u32 n, .param .u64 g) {bounds} {{\n{START}\n{body}\nret; }}\n"
        for i in range(count)
    )
    return HEADER + ".extern .shared .align 16 .b8 memory[];\n" + before + "".join(entries)


class Maximum(Case):
    def sizes(self, body, *options, **parts):
        path = self.write("k.ptx", module(body, **parts))
        figures = self.rows("--static", path, *options, code=None)["k0"]["predicted"]
        return figures["dynamic_shared_likely_bytes"], figures["dynamic_shared_max_bytes"]

    def most(self, body, *options, **parts):
        return self.sizes(body, *options, **parts)[1]

    def test_the_block(self):
        by_thread = "mov.u32 %i, %t;" + STORE
        self.assertEqual(self.most(by_thread, "--block", "96"), 96 * 4)
        self.assertEqual(self.most(by_thread, bounds=".maxntid 16, 8"), 128 * 4)
        self.assertEqual(self.most(by_thread, bounds=".reqntid 16, 8"), 16 * 4)
        self.assertEqual(self.most(by_thread), 1024 * 4)

    def test_a_count_of_threads_is_no_shape(self):
        rows = "mov.u32 %i, %tid.y; mad.lo.s32 %i, %i, 17, %t;" + STORE
        self.assertEqual(self.most(rows, "--block", "16x16"), (15 * 17 + 16) * 4)
        self.assertEqual(self.most(rows, "--block", "256"), (1023 * 17 + 1) * 4)
        self.assertEqual(self.most(rows, bounds=".maxntid 256"), (255 * 17 + 1) * 4)

    def test_an_access_that_is_not_resolved_unsettles_the_likely_size(self):
        masked = "and.b32 %i, %n, 1; shl.b32 %i, %i, 13;" + STORE
        self.assertEqual(self.sizes(masked, "--block", "32"), (None, 8193 * 4))
        by_data = "ld.shared.u32 %i, [%b];" + STORE
        self.assertEqual(self.sizes(by_data, "--block", "32"), (None, None))
        inside = "st.shared.u32 [%b+1020], 0; ld.global.u8 %i, [%g];" + STORE
        self.assertEqual(self.sizes(inside, "--block", "32"), (1024, 1024))

    def test_a_bound_on_one_side_is_none(self):
        # Four times a negative number can wrap to any address.
        self.assertIsNone(self.most("min.s32 %i, %n, 7;" + STORE))
        self.assertEqual(self.most("min.s32 %i, %n, 7; max.s32 %i, %i, 0;" + STORE), 32)

    def test_a_test_bounds_only_what_it_tests(self):
        pair = "ld.global.v2.u32 {%i, %v0}, [%g]; setp.ge.u32 %p, %v0, 8; @%p ret;"
        self.assertIsNone(self.most(pair + STORE))
        for tested, used in (("%ctaid.x", "%ctaid.y"), ("%clock", "%clock"), ("%smid", "%warpid")):
            other = f"mov.u32 %a, {tested}; mov.u32 %i, {used}; setp.ge.u32 %p, %a, 8; @%p ret;"
            self.assertIsNone(self.most(other + STORE), tested)
        stale = "ld.global.u32 %i, [%g]; setp.ge.u32 %p, %i, 8; mov.u32 %i, %n; @%p ret;"
        self.assertIsNone(self.most(stale + STORE))

    def test_a_shuffle_reads_other_lanes(self):
        body = "shfl.sync.idx.b32 %i, %t, 31, 31, -1; setp.ne.u32 %p, %t, 0; @%p ret;"
        self.assertEqual(self.most(body + STORE, "--block", "32"), 32 * 4)

    def test_pointers_that_are_lost(self):
        reloaded = "ld.global.u64 %g, [%g]; st.u32 [%g+64], 0;"
        self.assertEqual(self.most(POINTER + "st.u32 [%w+60], 0;" + reloaded), 64)
        for body in (
            POINTER + "st.global.u64 [%g], %w;" + reloaded,
            POINTER + "atom.global.exch.b64 %w, [%g], %w; st.u32 [%w], 0;",
            POINTER + "add.cc.u64 %w, %w, 64; st.u32 [%w], 0;",
            POINTER + "invented.u32 [%w], 0;",
            "invented.u32 %b;",
            "invented.shared.u32 [%b], 0;",
            "cvt.u64.u32 %w, %n; cvta.shared.u64 %w, %w; st.u32 [%w], 0;",
        ):
            self.assertEqual(self.sizes(body, "--block", "32"), (None, None), body)

    def test_calls(self):
        call = POINTER + "{ .param .b64 p; st.param.b64 [p], %w; call f, (p); }"
        defined = ".func f(.param .b64 p) { .reg .b64 %p; ld.param.b64 %p, [p]; st.u8 [%p+99], 0; }"
        self.assertEqual(self.most(call, before=defined), 100)
        self.assertIsNone(self.most(call, before=".extern .func f(.param .b64 p);"))

    def test_an_index_into_a_static_array(self):
        body = ".shared .b32 s[4]; mov.u32 %a, s; add.s32 %a, %a, %n; st.shared.u32 [%a], 0;"
        self.assertEqual(self.most(body), 1)
        either = "setp.eq.u32 %p, %n, 0; selp.b32 %a, %a, %b, %p; add.s32 %a"
        self.assertIsNone(self.most(body.replace("add.s32 %a", either)))

    def test_copies_and_barriers(self):
        bulk = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
        tensor = bulk.replace("bulk", "bulk.tensor.1d")
        remote = "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32"
        for body, most in (
            (f"{bulk} [%b+128], [%g], 512, [%b];", 640),
            (f"{bulk} [%b+128], [%g], %n, [%b];", None),
            (f"{tensor} [%b+128], [%g, {{%n}}], [%b+4096];", None),
            (f"mapa.shared::cluster.u32 %a, %b, %n; {remote} [%a], 1, [%a+64];", 72),
            (POINTER + "mbarrier.init.b64 [%w+32], 1;", 40),
            (
                "shl.b32 %a, %t, 4; add.s32 %a, %a, %b;"
                "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%v0}, [%a];",
                8 * 16,
            ),
        ):
            self.assertEqual(self.most(body, "--block", "32"), most, body)

    def test_matrix_descriptors(self):
        def wgmma(address, fields, transposed):
            return (
                f"bfe.u32 %a, {address}, 4, 14; cvt.u64.u32 %w, %a; or.b64 %w, %w, {fields};"
                "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16"
                f" {{%v0}}, {{%v0, %v1, %v2, %v3}}, %w, 1, 1, 1, {transposed};"
            )

        # Lines of 128 bytes, a stride of 1024 bytes, and a leading offset of 4096.
        fields = 1 << 62 | 1024 // 16 << 32 | 4096 // 16 << 16
        self.assertEqual(self.most(wgmma("%b", fields, 0)), 128 * 128)
        # Transposed, 128 halves are two lines wide, and 16 along K are two atoms of 8 lines.
        self.assertEqual(self.most(wgmma("%b", fields, 1)), 4096 + 2 * 1024)
        self.assertIsNone(self.most(wgmma("%n", fields, 0)))
        self.assertIsNone(self.most(wgmma("%b", "%g", 0)))

    def test_loops(self):
        def loop(step, test):
            return f"mov.u32 %i, 0; again: {STORE} add.s32 %i, %i, {step}; {test}; @%p bra again;"

        self.assertEqual(self.most(loop(3, "setp.ne.s32 %p, %i, 300")), 298 * 4)
        self.assertEqual(self.most(loop(1, "setp.lt.s32 %p, %i, 10000")), 10000 * 4)
        self.assertIsNone(self.most(loop(3, "setp.ne.s32 %p, %i, 301")))
        self.assertIsNone(self.most(loop(1, "setp.lt.s32 %p, %i, %n")))

    def test_a_loop_that_the_compiler_unrolled(self):
        body = (
            "and.b32 %v0, %n, 63; setp.lt.u32 %p, %v0, 4; @%p ret; and.b32 %v1, %n, 3;"
            f"sub.s32 %v1, %v1, %v0; mov.u32 %i, 0; again: {STORE} add.s32 %i, %i, 4;"
            "add.s32 %v2, %v1, %i; setp.ne.s32 %p, %v2, 0; @%p bra again;"
        )
        self.assertEqual(self.most(body), 57 * 4)

    def test_an_address_that_the_link_can_move(self):
        rounded = "add.s32 %a, %b, 1023; and.b32 %a, %a, -1024; st.shared.u8 [%a], 0;"
        self.assertEqual(self.most(rounded), 1)
        self.assertIsNone(self.most(rounded, "--ptxas-option=-c"))
        self.assertEqual(self.most("st.shared.u8 [%b+7], 0;", "--ptxas-option=-c"), 8)

    def test_time_follows_the_code_and_not_its_rounds(self):
        body = (
            "mov.u32 %v0, 0; again: add.s32 %i, %v0, %t; and.b32 %i, %i, 1023;"
            f"{STORE} add.s32 %v0, %v0, 1; setp.lt.u32 %p, %v0, 100000000; @%p bra again;"
        )
        path = self.write("k.ptx", module(body, ".reqntid 1024", count=200))
        start = time.monotonic()
        rows = self.rows("--static", path, "-j", "1")
        self.assertLess(time.monotonic() - start, 30)
        self.assertEqual(rows["k199"]["predicted"]["dynamic_shared_max_bytes"], 4096)


if __name__ == "__main__":
    main()

"""Device code outside nvcc's own section, and in other kinds of host file."""

import struct

from harness import HEADER, Case, kernel, main, needs

FATBIN = struct.pack("<IHH", 0xBA55ED50, 1, 16)


def entry(kind, payload, arch=80, extra=b""):
    return (
        struct.pack("<HHIQ12xI", kind, 0x101, 64 + len(extra), len(payload), arch).ljust(64, b"\0")
        + extra
        + payload
    )


def fatbin(*entries):
    return FATBIN + struct.pack("<Q", sum(map(len, entries))) + b"".join(entries)


def coff(sections, start=0):
    """The file header, the table and the data, for a place `start` bytes into the file."""
    table, data = b"", b""
    for name, content in sections.items():
        table += struct.pack(
            "<8s8xII16x", name.encode(), len(content), start + 20 + 40 * len(sections) + len(data)
        )
        data += content
    return struct.pack("<HH16x", 0x8664, len(sections)) + table + data


def pe(sections):
    return b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 64) + b"PE\0\0" + coff(sections, 68)


@needs("ptxas", "as")
class Search(Case):
    def cubin(self, name, shared, arch="sm_80"):
        self.run_tool(
            "ptxas",
            "-arch",
            arch,
            self.write("k.ptx", HEADER + kernel(name, shared)),
            "-o",
            "k.cubin",
        )
        return (self.dir / "k.cubin").read_bytes()

    def elf(self, section, content):
        self.write("content", content)
        self.run_tool("as", "-o", "k.o", stdin=f'.section {section},"a"\n.incbin "content"\n')
        return "k.o"

    def figures(self, path, **options):
        return sorted(
            (row["name"], row["usage"]["shared_bytes"])
            for row in self.report("--static", path, **options)["kernels"]
        )

    def test_each_form_in_any_section(self):
        content = (
            b"x"
            + fatbin(entry(2, self.cubin("a", 100)))
            + b"yyy"
            + self.cubin("b", 200)
            + (HEADER + kernel("c", 300)).encode()
            + b"\0"
        )
        for section in (".rodata", ".data", ".mine", ".llvm.offloading"):
            self.assertEqual(
                self.figures(self.elf(section, content)),
                [("a", 100), ("b", 200), ("c", 300)],
                section,
            )

    def test_cubins_back_to_back(self):
        self.write(
            "all.cubin",
            self.cubin("a", 100) + self.cubin("b", 200, "sm_90") + b"\0" * 7 + self.cubin("c", 300),
        )
        self.assertEqual(self.figures("all.cubin"), [("a", 100), ("b", 200), ("c", 300)])

    def test_shared_sections_do_not_hide_the_next_cubin(self):
        """Before the link, shared memory has sections that claim more bytes than the file has."""
        body = "st.volatile.shared.u8 [common], 1;"
        self.run_tool(
            "ptxas",
            "-c",
            "-arch=sm_80",
            self.write("a.ptx", HEADER + ".shared .b8 common[40000];\n" + kernel("a", body=body)),
            "-o",
            "a.cubin",
        )
        content = (self.dir / "a.cubin").read_bytes() + self.cubin("b", 200)
        self.assertEqual(
            [name for name, _ in self.figures(self.elf(".rodata", content))], ["a", "b"]
        )

    def test_ptx_with_other_strings_straight_after_it(self):
        content = (
            f"{HEADER}{kernel('a', 100)}called on None// Generated\n"
            f"{HEADER}{kernel('b', 200)}src/main.rs"
        )
        self.assertEqual(self.figures(self.elf(".rodata", content)), [("a", 100), ("b", 200)])

    def test_bytes_that_only_look_like_a_header(self):
        decoys = (
            FATBIN
            + b"\xff" * 80
            + self.cubin("b", 200)[:24]
            + b"\xff" * 80
            + b".version %d.%d\n.target %s\n.entry k\0"
        )
        report = self.report(self.elf(".rodata", decoys + self.cubin("a", 100)), "--max-smem", 100)
        self.assertEqual(
            ([row["name"] for row in report["kernels"]], report["findings"]), (["a"], [])
        )

    def test_fragments_are_one_counted_omission(self):
        pieces = (
            fatbin(entry(8, b"IR......")) * 300
            + fatbin(entry(1, b"add.s32 %r1, %r2, 1;\0\0\0\0")) * 200
        )
        report = self.report(self.elf(".ldata", pieces + self.cubin("a", 100)))
        self.assertEqual([omission["count"] for omission in report["omissions"]], [500])

    def test_concatenated_entries(self):
        cubins = [self.cubin("k", 100, "sm_80"), self.cubin("k", 200, "sm_90")]
        rows = b"".join(
            struct.pack("<HHIQ12xI", 2, 0x101, offset, len(cubin), arch).ljust(64, b"\0")
            for cubin, offset, arch in zip(cubins, (0, len(cubins[0])), (80, 90))
        )
        self.write(
            "k.fatbin",
            fatbin(entry(0x100, b"".join(cubins), 0, struct.pack("<II", 2, len(rows) + 8) + rows)),
        )
        self.assertEqual(self.figures("k.fatbin"), [("k", 100), ("k", 200)])

    def test_windows_files(self):
        linked, early = (
            fatbin(entry(2, self.cubin("a", 100))),
            fatbin(entry(2, self.cubin("stale", 50))),
        )
        sections = {".nv_fatb": linked, "__nv_rel": early, ".rdata": self.cubin("b", 200)}
        library = self.write("k.dll", pe(sections))
        self.assertEqual(self.figures(library), [("a", 100), ("b", 200)])
        members = [
            coff({".nv_fatb": linked}),
            struct.pack("<HHHH12x", 0, 0xFFFF, 0, 0x8664) + b"f\0k.dll\0",
        ]  # The second is an import.
        self.write(
            "k.lib",
            b"!<arch>\n"
            + b"".join(
                f"{'k.obj/':48}{len(member):<10}`\n".encode() + member + b"\n" * (len(member) % 2)
                for member in members
            ),
        )
        self.ptxres("k.lib", "--max-smem", 100)
        self.ptxres("k.lib", "--max-smem", 99, code=1)
        self.assertIn(
            "offset",
            self.ptxres(self.write("cut.dll", pe({".nv_fatb": linked})[:-100]), code=2).stderr,
        )

    def test_cupys_cache(self):
        self.write("cache/a.cubin", b"0f" * 20 + self.cubin("a", 100))
        self.write("cache/b.cubin", b"0f" * 20 + b"names of instantiations" + self.cubin("b", 200))
        self.assertEqual(self.figures("cache"), [("a", 100), ("b", 200)])
        self.ptxres(self.write("cache/b.cubin", b"0f" * 20 + self.cubin("b", 200)[:500]), code=2)


if __name__ == "__main__":
    main()

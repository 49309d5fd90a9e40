"""Integer instructions give what ptxas's constant folding gives, for seeded operands.

ptxres shows a result 16 bits at a time, as the size that a store at that offset needs. ptxas then
judges it: a kernel uses barrier 1 if the result is that number, and barrier 2 if it is not.
"""

import os
import random
import re

from harness import HEADER, Case, main, needs

WIDTHS = (16, 32, 64)
REGISTERS = """.reg .b16 %a16, %b16, %c16, %d16; .reg .b32 %a32, %b32, %c32, %d32, %at, %base;
.reg .b64 %a64, %b64, %c64, %d64, %result; .reg .pred %p, %q;"""


def forms():
    """Each instruction, with the width of its result. It reads a, b and c, and writes d."""
    for bits in WIDTHS:
        d, a, b, c = (f"%{name}{bits}" for name in "dabc")
        for kind in (f"u{bits}", f"s{bits}"):
            for name in ("add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"):
                yield f"{name}.{kind} {d}, {a}, {b};", bits
            for half in ("lo", "hi"):
                yield f"mad.{half}.{kind} {d}, {a}, {b}, {c};", bits
            yield f"and.b32 %c32, %c32, 127; shr.{kind} {d}, {a}, %c32;", bits
            for test in ("eq", "ne", "lt", "le", "gt", "ge"):
                yield f"setp.{test}.{kind} %p, {a}, {b}; selp.b{bits} {d}, {c}, 5, %p;", bits
            for logic in ("and", "or", "xor"):
                tests = f"setp.lt.{kind} %q, {a}, {c}; setp.ge.{logic}.{kind} %p|%q, {a}, {b}, !%q;"
                yield f"{tests} selp.b32 %d32, 1, 2, %p; @%q add.s32 %d32, %d32, 4;", 32
            if bits < 64:
                yield f"mul.wide.{kind} %d{2 * bits}, {a}, {b};", 2 * bits
                yield f"mad.wide.{kind} %d{2 * bits}, {a}, {b}, %c{2 * bits};", 2 * bits
            if bits > 16:
                yield f"and.b32 %b32, %b32, 63; bfe.{kind} {d}, {a}, %b32, 13;", bits
                yield f"and.b32 %b32, %b32, 127; bfe.{kind} {d}, {a}, 9, %b32;", bits
            for to in (f"{sign}{size}" for sign in "us" for size in (8, *WIDTHS)):
                for register in (width for width in WIDTHS if width >= int(to[1:])):
                    yield f"cvt.{to}.{kind} %d{register}, {a};", register
        for name in ("and", "or", "xor"):
            yield f"{name}.b{bits} {d}, {a}, {b};", bits
        for name in ("not.b", "neg.s", "abs.s"):
            yield f"{name}{bits} {d}, {a};", bits
        yield f"and.b32 %c32, %c32, 127; shl.b{bits} {d}, {a}, %c32;", bits
        if bits > 16:
            half = bits // 2
            yield f"popc.b{bits} %d32, {a};", 32
            yield f"clz.b{bits} %d32, {a};", 32
            yield f"and.b32 %c32, %c32, 63; bfi.b{bits} {d}, {a}, {b}, %c32, 11;", bits
            yield f"mov.b{bits} {d}, {{%a{half}, %b{half}}};", bits
            yield f"mov.b{bits} {{%c{half}, %d{half}}}, {a};", half
    for name in ("shf.l.wrap", "shf.r.wrap", "prmt"):
        yield f"{name}.b32 %d32, %a32, %b32, %c32;", 32
    for table in (0x1E, 0x96, 0xCA):
        yield f"lop3.b32 %d32, %a32, %b32, %c32, {table};", 32


def calculation(rng, form, bits):
    """The form on seeded operands, which leaves its result in %result."""
    lines = []
    for width in WIDTHS:
        top = 2 ** (width - 1)
        for name in "abc":
            choices = [
                1,
                top - 1,
                top + 1,
                2 * top - 1,
                rng.randint(1, 70),
                rng.randrange(1, 2 * top),
            ]
            lines.append(
                f"mov.b{width} %{name}{width}, {rng.choices(choices, [1, 1, 1, 1, 3, 6])[0]};"
            )
    return f"{REGISTERS} {' '.join(lines)}\n{form} cvt.u64.u{bits} %result, %d{bits};"


class Folding(Case):
    def results_by_ptxres(self, calculations):
        text = HEADER + ".extern .shared .b8 memory[];\n"
        for i, code in enumerate(calculations):
            for part in range(4):
                text += (
                    f".entry k{i}_{part}() .reqntid 1 {{ {code} shr.u64 %result, %result, "
                    f"{16 * part};"
                    "cvt.u32.u64 %at, %result; and.b32 %at, %at, 65535; mov.u32 %base, memory;"
                    "add.s32 %at, %at, %base; st.shared.u8 [%at], 0; ret; }\n"
                )
        rows = self.rows("--static", self.write("parts.ptx", text), code=None)
        results = [0] * len(calculations)
        for name, row in rows.items():
            i, part = map(int, name[1:].split("_"))
            size = row["predicted"]["dynamic_shared_min_bytes"]
            self.assertEqual(row["predicted"]["dynamic_shared_max_bytes"], size, calculations[i])
            results[i] |= (size - 1) << (16 * part)
        return results

    @needs("ptxas")
    def test_each_instruction(self):
        seeds = range(int(os.environ.get("PTXRES_SEEDS", "6")))
        rng = random.Random(0)
        calculations = [calculation(rng, *form) for _ in seeds for form in forms()]
        text = HEADER
        for i, result in enumerate(self.results_by_ptxres(calculations)):
            text += (
                f".entry k{i}() {{ {calculations[i]} setp.eq.u64 %p, %result, {result};"
                "selp.b32 %at, 1, 2, %p; bar.sync %at; ret; }\n"
            )
        log = self.run_tool("ptxas", "-v", "-arch=sm_80", self.write("judged.ptx", text)).stderr
        barriers = re.findall(r"entry function 'k(\d+)'.*?used (\d+) barriers", log, re.S)
        wrong = [calculations[int(i)] for i, count in barriers if count == "3"]
        self.assertEqual(wrong, [])
        # What ptxas does not fold takes all 16 barriers.
        folded = sum(count == "2" for _, count in barriers)
        self.assertGreater(folded, 0.8 * len(calculations))


if __name__ == "__main__":
    main()

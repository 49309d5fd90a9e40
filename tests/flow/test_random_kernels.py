"""The proven minimum is never above what a real run touches, and the maximum never below.

Each seed makes a small kernel as a tree, writes it as PTX, and runs the tree for every thread.
"""

import operator
import os
import random

from harness import HEADER, Case, main

WORD = 2**32
REGISTERS = 6


def signed(value):
    return value - WORD if value >= WORD // 2 else value


OPERATIONS = {
    "add.s32": operator.add,
    "sub.s32": operator.sub,
    "mul.lo.s32": operator.mul,
    "and.b32": operator.and_,
    "or.b32": operator.or_,
    "xor.b32": operator.xor,
    "shl.b32": lambda a, b: a << min(b, 32),
    "shr.u32": lambda a, b: a >> min(b, 32),
    "shr.s32": lambda a, b: signed(a) >> min(b, 32),
    "min.u32": min,
    "max.s32": lambda a, b: max(signed(a), signed(b)),
    "mul.hi.u32": lambda a, b: a * b >> 32,
}
TESTS = {
    "eq.s32": operator.eq,
    "ne.s32": operator.ne,
    "lt.u32": operator.lt,
    "ge.u32": operator.ge,
    "gt.s32": lambda a, b: signed(a) > signed(b),
}
SOURCES = ["%tid.x", "%tid.x", "%tid.y", "%ntid.x", "%laneid", "%ctaid.x", "argument"]


def statements(rng, depth):
    def value():
        return rng.choice(
            [f"%r{rng.randrange(REGISTERS)}", rng.choice([0, 1, 2, 3, 5, 16, 31, 40, 100])]
        )

    def test():
        return rng.choice(list(TESTS)), f"%r{rng.randrange(REGISTERS)}", value()

    def statement():
        target = f"%r{rng.randrange(REGISTERS)}"
        kind = rng.choices(
            ["set", "compute", "select", "guarded", "store", "return", "if", "loop", "call"],
            [2, 6, 1, 1, 4, 0.5, 2 * depth, depth, 0.5],
        )[0]
        return (
            kind,
            target,
            {
                "set": lambda: (rng.choice(SOURCES),),
                "compute": lambda: (rng.choice(list(OPERATIONS)), value(), value()),
                "select": lambda: (test(), value(), value()),
                "guarded": lambda: (test(), value()),
                "store": lambda: (rng.choice([None, test()]), rng.choice([0, 4, 512])),
                "return": lambda: (test(),),
                "if": lambda: (test(), statements(rng, depth - 1), statements(rng, depth - 1)),
                "loop": lambda: (value(), statements(rng, depth - 1)),
                "call": lambda: (value(),),
            }[kind](),
        )

    return [statement() for _ in range(rng.randint(1, 3 + 2 * depth))]


def as_ptx(body, labels):
    lines = []
    for kind, target, rest in body:
        label = f"L{next(labels)}"
        if kind in ("select", "guarded", "store", "return", "if") and rest[0]:
            lines.append("setp.{} %p, {}, {};".format(*rest[0]))
        if kind == "set":
            lines.append(
                f"ld.param.u32 {target}, [n];"
                if rest[0] == "argument"
                else f"mov.u32 {target}, {rest[0]};"
            )
        elif kind == "compute":
            lines.append(f"{rest[0]} {target}, {rest[1]}, {rest[2]};")
        elif kind == "select":
            lines.append(f"selp.b32 {target}, {rest[1]}, {rest[2]}, %p;")
        elif kind == "guarded":
            lines.append(f"@!%p mov.u32 {target}, {rest[1]};")
        elif kind == "store":
            lines.append(
                f"and.b32 %a, {target}, 1023; mov.u32 %b, memory; mad.lo.s32 %a, %a, 4, %b; "
                f"{'@%p' if rest[0] else ''} st.shared.u32 [%a+{rest[1]}], 0;"
            )
        elif kind == "return":
            lines.append("@%p ret;")
        elif kind == "if":
            lines += [
                f"@%p bra {label};",
                *as_ptx(rest[2], labels),
                f"bra {label}e;",
                f"{label}:",
                *as_ptx(rest[1], labels),
                f"{label}e:",
            ]
        elif kind == "loop":
            lines += [
                f".reg .b32 %{label}; and.b32 %{label}, {rest[0]}, 3;",
                f"{label}: setp.eq.s32 %p, %{label}, 0; @%p bra {label}e;",
                *as_ptx(rest[1], labels),
                f"sub.s32 %{label}, %{label}, 1; bra {label};",
                f"{label}e:",
            ]
        else:
            lines.append(
                f"{{ .param .b32 in; .param .b32 out; st.param.b32 [in], {rest[0]}; "
                f"call (out), triple, (in); ld.param.b32 {target}, [out]; }}"
            )
    return lines


def run(body, state):
    """Runs one thread, raising state["end"] to the end of each store. True if it has returned."""

    def get(operand):
        return state.get(operand, operand)

    def holds(test):
        return test is None or TESTS[test[0]](get(test[1]), get(test[2]))

    for kind, target, rest in body:
        if kind == "set":
            state[target] = get(rest[0])
        elif kind == "compute":
            state[target] = OPERATIONS[rest[0]](get(rest[1]), get(rest[2])) % WORD
        elif kind == "select":
            state[target] = get(rest[1] if holds(rest[0]) else rest[2])
        elif kind == "guarded" and not holds(rest[0]):
            state[target] = get(rest[1])
        elif kind == "store" and holds(rest[0]):
            state["end"] = max(state["end"], (state[target] & 1023) * 4 + rest[1] + 4)
        elif kind == "call":
            state[target] = get(rest[0]) * 3 % WORD
        elif kind == "return" and holds(rest[0]):
            return True
        rounds = (
            [rest[1] if holds(rest[0]) else rest[2]]
            if kind == "if"
            else [rest[1]] * (get(rest[0]) & 3)
            if kind == "loop"
            else []
        )
        if any(run(inner, state) for inner in rounds):
            return True
    return False


def touched(body, width, height, argument, block_index):
    ends = [0]
    for thread in range(width * height):
        state = {
            "%tid.x": thread % width,
            "%tid.y": thread // width,
            "%ntid.x": width,
            "%laneid": thread % 32,
            "%ctaid.x": block_index,
            "argument": argument,
            "end": 0,
        }
        run(body, state)
        ends.append(state["end"])
    return max(ends)


class RandomKernels(Case):
    def test_every_run_is_between_the_minimum_and_the_maximum(self):
        text = HEADER + ".extern .shared .align 16 .b8 memory[];\n"
        text += (
            ".func (.param .b32 r) triple(.param .b32 x) { .reg .b32 %x; ld.param.b32 %x, [x]; "
            "mul.lo.s32 %x, %x, 3; st.param.b32 [r], %x; ret; }\n"
        )
        bodies = {}
        for seed in range(int(os.environ.get("PTXRES_SEEDS", 300))):
            rng = random.Random(seed)
            start = [("set", f"%r{i}", (rng.choice(SOURCES),)) for i in range(REGISTERS)]
            bodies[f"k{seed}"] = body = start + statements(rng, 2)
            text += (
                f".entry k{seed}(.param .u32 n) {{\n.reg .b32 %r<{REGISTERS}>, %a, %b; "
                ".reg .pred %p;\n" + "\n".join(as_ptx(body, iter(range(10**6)))) + "\nret; }\n"
            )
        self.write("k.ptx", text)
        any_block = self.rows("k.ptx", "--static")
        exact = 0
        for width, height in ((40, 1), (5, 3)):
            for name, row in self.rows("k.ptx", "--static", "--block", f"{width}x{height}").items():
                runs = [
                    touched(bodies[name], width, height, argument, index)
                    for argument, index in ((0, 0), (1, 3), (2, 16), (31, 1), (WORD - 1, 2))
                ]
                least = min(filter(None, runs), default=None)
                if least:
                    self.assertLessEqual(
                        row["predicted"]["dynamic_shared_min_bytes"], least, (name, width)
                    )
                    self.assertLessEqual(
                        any_block[name]["predicted"]["dynamic_shared_min_bytes"], least, name
                    )
                    self.assertGreaterEqual(
                        row["predicted"]["dynamic_shared_max_bytes"], max(runs), (name, width)
                    )
                    self.assertGreaterEqual(
                        any_block[name]["predicted"]["dynamic_shared_max_bytes"], max(runs), name
                    )
                    exact += row["predicted"]["dynamic_shared_min_bytes"] == least
        # A minimum of 0 would pass the rest.
        self.assertGreater(exact, len(bodies) // 2)


if __name__ == "__main__":
    main()

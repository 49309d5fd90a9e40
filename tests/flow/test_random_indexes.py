"""The maximum is never below what a run touches, and is known where the code bounds each index.

Each seed makes a kernel whose indexes mix the thread with arguments, data and loop counters that
the code masks, reduces, clamps or tests. The test runs the same instructions to find the truth.
"""

import itertools
import operator
import os
import random

from harness import HEADER, Case, main

WORD = 2**32
THREADS = 96
UNKNOWNS = ["%n", "%m", "%ctaid.x"]


def signed(value):
    return value - WORD if value >= WORD // 2 else value


OPERATIONS = {
    "mov.u32": lambda a: a,
    "add.s32": operator.add,
    "sub.s32": operator.sub,
    "mul.lo.s32": operator.mul,
    "mul.hi.u32": lambda a, b: a * b >> 32,
    "mul.hi.s32": lambda a, b: signed(a) * signed(b) >> 32,
    "mad.lo.s32": lambda a, b, c: a * b + c,
    "and.b32": operator.and_,
    "xor.b32": operator.xor,
    "shr.u32": operator.rshift,
    "rem.u32": operator.mod,
    "bfe.u32": lambda a, start, length: (a >> start) % 2**length,
    "min.u32": min,
    "min.s32": lambda a, b: min(signed(a), signed(b)),
    "max.s32": lambda a, b: max(signed(a), signed(b)),
    "selp.b32": lambda a, b, holds: a if holds else b,
    "setp.eq.s32": operator.eq,
    "setp.ne.s32": operator.ne,
    "setp.lt.u32": operator.lt,
    "setp.ge.u32": operator.ge,
    "setp.lt.s32": lambda a, b: signed(a) < signed(b),
}


class Kernel:
    """Instructions as (guard, opcode, operands), where a label has the opcode None."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.code = []
        self.names = itertools.count()
        self.statements(depth=2, counters=[])

    def add(self, opcode, *operands, guard=None):
        self.code.append((guard, opcode, operands))

    def value(self, opcode, *inputs):
        result = f"%{'p' if opcode.startswith('setp') else 'r'}{next(self.names)}"
        self.add(opcode, result, *inputs)
        return result

    def unknown(self):
        if self.rng.random() < 0.3:
            return self.value("ld.global.u32")
        source = self.value("mov.u32", self.rng.choice(UNKNOWNS))
        return self.value("add.s32", source, "%t") if self.rng.random() < 0.3 else source

    def bounded(self):
        """An unknown that is brought into a small range."""
        value, unknown = self.value, self.unknown()
        limit = self.rng.choice([3, 5, 12, 31])
        kind = self.rng.randrange(8)
        if kind == 0:
            return value("and.b32", unknown, limit)
        if kind == 1:
            return value("rem.u32", unknown, limit)
        if kind == 2:
            return value("min.u32", unknown, limit)
        if kind == 3:
            return value("min.s32", value("max.s32", unknown, 0), limit)
        if kind == 4:
            return value("selp.b32", unknown, 1, value("setp.lt.u32", unknown, limit))
        if kind == 5:
            return value("bfe.u32", unknown, self.rng.randrange(3), 3)
        if kind == 6:  # A compiler's unsigned remainder by 5.
            quotient = value("shr.u32", value("mul.hi.u32", unknown, 0xCCCCCCCD), 2)
            return value("mad.lo.s32", quotient, -5 % WORD, unknown)
        # Its signed remainder by 3, plus 2.
        high = value("mul.hi.s32", unknown, 0x55555556)
        quotient = value("add.s32", high, value("shr.u32", high, 31))
        return value("add.s32", value("sub.s32", unknown, value("mul.lo.s32", quotient, 3)), 2)

    def store(self, counters):
        rng, index = self.rng, "%t"
        if rng.random() < 0.3:
            index = self.value(rng.choice(["xor.b32", "and.b32"]), index, rng.choice([1, 24, 31]))
        for _ in range(rng.randint(0, 2)):
            part = rng.choice(counters) if counters and rng.random() < 0.6 else self.bounded()
            index = self.value("mad.lo.s32", part, rng.choice([1, 33, 128]), index)
        if rng.random() < 0.7:
            self.add("st", self.value("mad.lo.s32", index, 4, "%base"))
            return
        # The address comes before the test that bounds it, as compilers like to have it.
        tested = self.unknown()
        address = self.value("mad.lo.s32", self.value("add.s32", tested, index), 4, "%base")
        if rng.random() < 0.5:
            self.add("st", address, guard=self.value("setp.lt.u32", tested, 40))
        else:
            past = f"L{next(self.names)}"
            self.add("bra", past, guard=self.value("setp.ge.u32", tested, 40))
            self.add("st", address)
            self.add(None, past)

    def loop(self, depth, counters):
        rng, start = self.rng, f"L{next(self.names)}"
        counter, second = self.value("mov.u32", 0), self.value("mov.u32", 0)
        kind = rng.choice(["constant", "bounded", "ring"])
        rounds = rng.randint(2, 6) if kind == "constant" else None
        rounds = rounds or (self.bounded() if kind == "bounded" else "%rounds")
        self.add(None, start)
        self.statements(depth - 1, [*counters, second, *([] if kind == "ring" else [counter])])
        self.add("add.s32", counter, counter, 1)
        self.add("add.s32", second, second, 1 if kind == "ring" else 2)
        if kind == "ring":
            wraps = self.value(
                rng.choice(["setp.eq.s32", "setp.ge.u32"]), second, rng.randint(2, 12)
            )
            self.add("selp.b32", second, 0, second, wraps)
        test = "setp.ne.s32" if kind == "constant" else "setp.lt.s32"
        self.add("bra", start, guard=self.value(test, counter, rounds))

    def statements(self, depth, counters):
        for _ in range(self.rng.randint(1, 2)):
            kind = self.rng.choices(["store", "loop", "if"], [2, depth, depth / 2])[0]
            if kind == "store":
                self.store(counters)
            elif kind == "loop":
                self.loop(depth, counters)
            else:
                past, tested = f"L{next(self.names)}", self.rng.choice(["%t", self.unknown()])
                self.add("bra", past, guard=self.value("setp.lt.u32", tested, 2))
                self.statements(depth - 1, counters)
                self.add(None, past)

    def as_ptx(self, name):
        count = next(self.names) + 1
        lines = [
            f".entry {name}(.param .u32 n, .param .u32 m, .param .u32 rounds, .param .u64 data)",
            f".maxntid {THREADS} {{ .reg .b32 %r<{count}>, %n, %m, %rounds, %t, %base;",
            f".reg .pred %p<{count}>; .reg .b64 %data; ld.param.u64 %data, [data];",
            "ld.param.u32 %n, [n]; ld.param.u32 %m, [m]; ld.param.u32 %rounds, [rounds];",
            "mov.u32 %t, %tid.x; mov.u32 %base, memory;",
        ]
        forms = {
            None: "{}:",
            "st": "st.shared.u32 [{}], 0;",
            "ld.global.u32": "ld.global.u32 {}, [%data]; add.s64 %data, %data, 4;",
        }
        for guard, opcode, operands in self.code:
            listed = ", ".join(map(str, operands))
            text = forms.get(opcode, f"{opcode} {{}};").format(listed)
            lines.append(f"@{guard} {text}" if guard else text)
        return "\n".join([*lines, "ret; }\n"])

    def touched(self, thread):
        """The end of one thread's furthest store, with arguments and data chosen at random."""

        def anything():
            return self.rng.choice([WORD - 1, WORD - 2, 2**31 - 1, 31, self.rng.randrange(40)])

        state = {name: anything() for name in UNKNOWNS} | {"%t": thread, "%base": 0, "%rounds": 13}
        labels = {line[2][0]: at for at, line in enumerate(self.code) if line[1] is None}
        end = at = 0
        while at < len(self.code):
            guard, opcode, (first, *inputs) = self.code[at]
            at += 1
            if opcode is None or (guard and not state[guard]):
                continue
            if opcode == "bra":
                at = labels[first]
            elif opcode == "st":
                end = max(end, state[first] + 4)
            elif opcode == "ld.global.u32":
                state[first] = anything()
            else:
                state[first] = OPERATIONS[opcode](*(state.get(x, x) for x in inputs)) % WORD
        return end


class RandomIndexes(Case):
    def write_kernels(self):
        """Writes k.ptx, and returns the most that a run of each kernel was seen to touch."""
        seeds = range(int(os.environ.get("PTXRES_SEEDS", "200")))
        kernels = {f"k{seed}": Kernel(seed) for seed in seeds}
        text = "".join(kernel.as_ptx(name) for name, kernel in kernels.items())
        self.write("k.ptx", HEADER + ".extern .shared .align 16 .b8 memory[];\n" + text)
        threads = [0, 1, 31, 64, THREADS - 2, *[THREADS - 1] * 25]
        return {name: max(map(kernel.touched, threads)) for name, kernel in kernels.items()}

    def within(self, limits):
        """The kernels that pass their own budget of shared memory."""
        rules = (
            f'[[budget]]\nkernel = "{name}"\ntotal_shared_bytes = {limit}\n'
            for name, limit in limits.items()
        )
        budget = self.write("b.toml", "".join(rules))
        report = self.report("k.ptx", "--static", "--budget", budget, code=None)
        stopped = {each["kernel"] for each in report["findings"] if each["severity"] == "error"}
        passing = set(limits) - stopped
        self.assertEqual(report["verdict"]["within"], len(passing))
        return passing

    def test_a_budget_under_the_truth_never_passes_and_a_roomy_one_mostly_does(self):
        truths = {name: truth for name, truth in self.write_kernels().items() if truth > 0}
        self.assertEqual(self.within({name: truth - 1 for name, truth in truths.items()}), set())
        passing = self.within({name: 2 * truth for name, truth in truths.items()})
        self.assertGreaterEqual(len(passing), 0.9 * len(truths))

    def test_the_maximum_is_above_every_run_and_not_far(self):
        truths = self.write_kernels()
        for options in ([], ["--block", str(THREADS)]):
            close = 0
            for name, row in self.rows("k.ptx", "--static", *options).items():
                most = row["predicted"]["dynamic_shared_max_bytes"]
                if most is not None:
                    self.assertGreaterEqual(most, truths[name], name)
                    self.assertGreaterEqual(
                        most, row["predicted"]["dynamic_shared_likely_bytes"] or 0
                    )
                    close += most <= 2 * truths[name]
            self.assertGreaterEqual(close, 0.9 * len(truths))


if __name__ == "__main__":
    main()

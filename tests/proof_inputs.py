"""Small kernels whose true figures can be read off their PTX, and helpers to judge them."""

import json

from harness import Case, kernel

# An sm_86 SM holds 1536 threads and 102400 shared bytes, and gives one block at most 101376.
SM_86 = ".version 8.0\n.target sm_86\n.address_size 64\n"


def static(size, name="fixed"):
    return SM_86 + kernel(name, shared=size)


def dynamic(body, bounds=".maxntid 128"):
    """A kernel `k` in which %base is the dynamic array and %own is the thread's word of it."""
    return f"""{SM_86}.extern .shared .align 16 .b8 memory[];
.visible .entry k(.param .u32 n, .param .u64 data) {bounds}
{{
  .reg .b32 %base, %own, %n, %a; .reg .b64 %data; .reg .pred %p;
  ld.param.u32 %n, [n]; ld.param.u64 %data, [data];
  mov.u32 %base, memory; mov.u32 %own, %tid.x; mad.lo.u32 %own, %own, 4, %base;
  {body}
  ret;
}}
"""


OWN_WORD = "st.shared.u32 [%own], 0;"
WORD_AT_N = "mad.lo.u32 %a, %n, 4, %base; st.shared.u32 [%a], 0;"
# 8188 + 4 = 8192 bytes.
CONSTANT = dynamic("st.shared.u32 [%base], 0; st.shared.u32 [%base+8188], 0;")
# 2 x 128 x 4 = 1024 bytes.
BY_THREAD = dynamic(OWN_WORD + "st.shared.u32 [%own+512], 0;")
BY_ARGUMENT = dynamic(WORD_AT_N)
BY_DATA = dynamic(OWN_WORD + "ld.global.u32 %n, [%data];" + WORD_AT_N)
# 32768 + 512 = 33280 bytes where n is odd.
BY_BIT = dynamic(
    "st.shared.u32 [%base], 0; and.b32 %a, %n, 1; mad.lo.u32 %a, %a, 32768, %own;"
    "st.shared.u32 [%a], 0;"
)
# 131072 + 512 = 131584 bytes where n is not 0.
BY_FLAG = dynamic(OWN_WORD + "setp.ne.u32 %p, %n, 0; @%p st.shared.u32 [%own+131072], 0;")

# Four blocks of 20000 + 1024 bytes fit an SM: 17% with 64 threads, and 67% with 256.
ANY_BLOCK = static(20000, "k")
BOUNDED = ANY_BLOCK.replace("k()", "k() .maxntid 256")

CALLER = SM_86 + ".extern .func elsewhere();\n" + kernel(body="call elsewhere;")

# `down` has a frame, and saves what it needs after each call.
RECURSIVE = f"""{SM_86}.func (.reg .b32 %sum) down(.reg .b32 %n)
{{
  .reg .b32 %m, %x, %y; .reg .pred %p;
  mov.u32 %sum, %n; setp.lt.u32 %p, %n, 2; @%p ret;
  sub.u32 %m, %n, 1; call (%x), down, (%m);
  sub.u32 %m, %n, 2; call (%y), down, (%m);
  mad.lo.u32 %sum, %x, %n, %y;
  ret;
}}
.visible .entry k(.param .u64 data)
{{
  .reg .b32 %n, %sum; .reg .b64 %data;
  ld.param.u64 %data, [data]; ld.global.u32 %n, [%data];
  call (%sum), down, (%n);
  st.global.u32 [%data], %sum;
  ret;
}}
"""

# Each bit of n takes 256 columns of tensor memory, so a block can hold 512.
TWO_ALLOCATIONS = """.version 8.7
.target sm_100a
.address_size 64
.visible .entry k(.param .u32 n) .maxntid 32
{
  .shared .align 4 .b32 slots[2];
  .reg .b32 %n, %bit; .reg .pred %p;
  ld.param.u32 %n, [n];
  and.b32 %bit, %n, 1; setp.ne.u32 %p, %bit, 0;
  @%p tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slots], 256;
  and.b32 %bit, %n, 2; setp.ne.u32 %p, %bit, 0;
  @%p tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slots+4], 256;
  ret;
}
"""


def holding(count):
    """A kernel that holds this many values at once, under a cap of 32 registers."""
    loads = "".join(f"ld.volatile.global.u32 %v{i}, [%data+{4 * i}];\n" for i in range(count))
    stores = "".join(f"st.volatile.global.u32 [%data+{8 * i}], %v{i};\n" for i in range(count))
    return f"""{SM_86}.visible .entry k(.param .u64 data) .maxnreg 32
{{
.reg .b32 %v<{count}>; .reg .b64 %data; ld.param.u64 %data, [data];
{loads}{stores}ret;
}}
"""


def trace(*launches):
    """PyTorch's trace of `k` on sm_86, for pairs of threads and shared bytes."""
    events = [
        {
            "cat": "kernel",
            "name": "k",
            "dur": 1,
            "args": {"device": 0, "block": [threads, 1, 1], "shared memory": size},
        }
        for threads, size in launches
    ]
    device = {"id": 0, "computeMajor": 8, "computeMinor": 6}
    return json.dumps({"deviceProperties": [device], "traceEvents": events})


class ProofCase(Case):
    def ptx(self, text, name="k"):
        return self.write(f"{name}.ptx", text)

    def assemble(self, text, *options, name="k", arch="sm_86"):
        """Returns the names of the PTX, its cubin and its log."""
        ptx, cubin = self.ptx(text, name), f"{name}.cubin"
        log = self.run_tool("ptxas", "-v", f"-arch={arch}", *options, ptx, "-o", cubin).stderr
        return ptx, cubin, self.write(f"{name}.log", log)

    def passes(self, *arguments):
        verdict = self.report(*arguments)["verdict"]
        self.assertEqual((verdict["status"], verdict["over"], verdict["open"]), ("passed", 0, 0))

    def stops(self, code, rule, *arguments):
        """The first error of that rule, in a run that ends with that code."""
        findings = self.report(*arguments, code=code)["findings"]
        errors = [each for each in findings if (each["rule"], each["severity"]) == (rule, "error")]
        self.assertTrue(errors, findings)
        return errors[0]

    def omits(self, rule, *arguments):
        """A gate has no answer because of one omission of that rule, which is returned."""
        report = self.report(*arguments, code=2)
        self.assertEqual([omission["rule"] for omission in report["omissions"]], [rule])
        self.assertIn(f"--allow {rule}", self.finding(report, "unknown-figure")["message"])
        return report["omissions"][0]

    def saved_forms(self, *arguments):
        """The names of a report and of a baseline of this run."""
        self.ptxres(*arguments, "--json", "-o", "report.json", "--write-baseline", "baseline.json")
        return "report.json", "baseline.json"

#!/usr/bin/env python3
"""Launches kernels that mix clusters, carve-outs, stacks and setmaxnreg on an sm_90 GPU, and
compares what happens with ptxres's verdicts. It needs nvcc and the driver, so CI does not run it.

Each kernel counts the blocks that are on its SM at once. None is launched if its pool could hang.
"""

import ctypes
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import PTXRES  # noqa: E402

SOURCE = r"""
extern "C" __global__ void ATTRIBUTES k(int* counts, int zero) {
  extern __shared__ char memory[];
  volatile char stack[STACK + 1];
  if (STACK) stack[zero] = 0;
  if (LOWER && threadIdx.x < 128)
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(LOWER ? LOWER : 24));
  if (LOWER && threadIdx.x >= 128)
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(LOWER ? RAISE : 24));
  if (threadIdx.x == 0) {
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    atomicMax(counts, atomicAdd(counts + 1 + sm, 1) + 1);
    for (long long start = clock64(); clock64() - start < 2000000;) {}
    atomicSub(counts + 1 + sm, 1 + (zero ? memory[zero] + (STACK ? stack[zero] : 0) : 0));
  }
  __syncthreads();
}
"""
K = 1024
# `declared` is a cluster in the code, and `cluster` one at launch. `pool` is the blocks in the
# launch bounds, the first warpgroup's count, and the others'.
CASES = [
    {"block": 64, "declared": 2},
    {"block": 32, "cluster": 1},
    {"block": 128, "declared": 4, "dynamic": 40 * K},
    {"block": 256, "declared": 8, "dynamic": 100 * K},
    {"block": 64, "declared": 16},
    {"block": 128, "cluster": 12, "dynamic": 60 * K},
    {"block": 64, "declared": 32},
    {"block": 64, "declared": 2, "cluster": 4},
    {"block": 64, "most": 2, "cluster": 4},
    {"block": 64, "most": 4, "cluster": 4, "stack": 2000},
    {"block": 128, "dynamic": 32 * K, "carveout": 25},
    {"block": 64, "dynamic": 20 * K, "carveout": 50},
    {"block": 128, "dynamic": 90 * K, "carveout": 10},
    {"block": 64, "declared": 2, "dynamic": 30 * K, "carveout": 40},
    {"block": 256, "dynamic": 227 * K, "declared": 2},
    {"block": 256, "dynamic": 227 * K + 1, "declared": 2},
    {"block": 256, "stack": 100000},
    {"block": 32, "stack": 400000},
    {"block": 32, "stack": 600000},
    {"block": 384, "pool": (1, 40, 232)},  # 40 + 232 + 232 = 3 x 168
    {
        "block": 384,
        "pool": (1, 24, 240),
        "declared": 2,
        "dynamic": 200 * K,
    },  # 24 + 240 + 240 = 3 x 168
    {"block": 256, "pool": (2, 24, 232), "dynamic": 50 * K},  # 24 + 232 = 2 x 128
    {"block": 256, "pool": (2, 56, 200), "cluster": 4, "dynamic": 120 * K},  # 56 + 200 = 2 x 128
    {"block": 512, "pool": (1, 32, 160), "stack": 4000, "carveout": 0},  # 32 + 3 x 160 = 4 x 128
]


class Attribute(ctypes.Structure):
    _fields_ = [("id", ctypes.c_uint64), ("value", ctypes.c_uint * 16)]


class Configuration(ctypes.Structure):
    _fields_ = [
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(Attribute)),
        ("count", ctypes.c_uint),
    ]


def launch(case, cubin):
    """The most blocks seen on one SM; 0 if the driver refuses the launch."""
    cuda, ref = ctypes.CDLL("libcuda.so.1"), ctypes.byref
    context, module, function, counts = (ctypes.c_void_p() for _ in range(4))
    registers, zero, peak = (ctypes.c_int() for _ in range(3))
    assert not (
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ref(context), 0)
        or cuda.cuCtxSetCurrent(context)
    )
    assert not (cuda.cuMemAlloc_v2(ref(counts), 4096) or cuda.cuMemsetD32_v2(counts, 0, 1024))
    if cuda.cuModuleLoad(ref(module), cubin.encode()) or cuda.cuModuleGetFunction(
        ref(function), module, b"k"
    ):
        return 0
    if "pool" in case:
        groups = case["block"] // 128
        assert not cuda.cuFuncGetAttribute(ref(registers), 4, function)
        assert (
            case["pool"][1] + case["pool"][2] * (groups - 1) <= groups * registers.value
        ), "this pool could hang"
    for attribute, value in ((8, case.get("dynamic", 0)), (9, case.get("carveout", -1)), (14, 1)):
        cuda.cuFuncSetAttribute(function, attribute, value)
    cluster = Attribute(4, (case.get("cluster", 1), 1, 1))
    configuration = Configuration(
        (96 * 48, 1, 1, case["block"], 1, 1, case.get("dynamic", 0)),
        None,
        ctypes.pointer(cluster),
        "cluster" in case,
    )
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(counts), ctypes.addressof(zero))
    if cuda.cuLaunchKernelEx(ref(configuration), function, arguments, None):
        return 0
    assert not cuda.cuMemcpyDtoH_v2(ref(peak), counts, 4)
    return peak.value


def compare(case, gpu, folder):
    blocks, lower, higher = case.get("pool", (0, 0, 0))
    attributes = f"__launch_bounds__({case['block']}, {blocks})" if blocks else ""
    attributes += f" __launch_bounds__(1024, 1, {case['most']})" if "most" in case else ""
    attributes += f" __cluster_dims__({case['declared']})" if "declared" in case else ""
    source, code = folder / "k.cu", folder / "k.fatbin"
    source.write_text(SOURCE.replace("ATTRIBUTES", attributes))
    macros = [f"-DSTACK={case.get('stack', 0)}", f"-DLOWER={lower}", f"-DRAISE={higher}"]
    subprocess.run(
        [
            "nvcc",
            "-w",
            "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]",
            "-fatbin",
            *macros,
            source,
            "-o",
            code,
        ],
        check=True,
    )
    options = [f"--{key}={case[key]}" for key in ("block", "cluster", "carveout") if key in case]
    command = [
        PTXRES,
        code,
        "--json",
        "--arch",
        gpu,
        f"--dynamic-smem={case.get('dynamic', 0)}",
        *options,
    ]
    said = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["kernels"][
        0
    ]["launch"]
    seen = int(
        subprocess.run(
            [sys.executable, __file__, json.dumps(case), code],
            stdout=subprocess.PIPE,
            check=True,
            timeout=120,
        ).stdout
    )
    print(
        "ok  " if seen == said["blocks_per_sm"] else "MISS",
        f"said {said['blocks_per_sm']}, saw {seen}:",
        case,
        *said["obstacles"],
        flush=True,
    )
    return seen == said["blocks_per_sm"]


def main():
    if (
        len(sys.argv) == 3
    ):  # Each launch has a process of its own, since a stack's memory stays reserved.
        print(launch(json.loads(sys.argv[1]), sys.argv[2]))
        return
    gpu = subprocess.run(
        ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()[0]
    with tempfile.TemporaryDirectory() as folder:
        agreed = sum(compare(case, gpu, Path(folder)) for case in CASES)
    print(f"{gpu}: {agreed} of {len(CASES)} agree")
    sys.exit(agreed != len(CASES))


if __name__ == "__main__":
    main()

"""The same facts give the same exit code by every route, command and format that gates."""

import random
from concurrent.futures import ThreadPoolExecutor

from harness import Case, main, needs, printed_figures

FORMATS = ("text", "json", "csv", "markdown", "github", "sarif", "junit", "html")
OPTIONS = {
    "shared_bytes": "--max-static-smem",
    "registers": "--max-regs",
    "frame_bytes": "--max-stack",
}


def source(seed):
    """Three kernels with the same names for any seed, and other sizes."""
    draw = random.Random(seed)
    return "".join(
        f"""extern "C" __global__ void k{i}(float* p, int n) {{
  __shared__ float s[{draw.randrange(32, 9000)}];
  volatile float local[{draw.randrange(2, 200)}];
  constexpr int live = {draw.randrange(1, 60)};
  float r[live];
  for (int j = 0; j < live; ++j) r[j] = p[j * n];
  local[n] = s[threadIdx.x] = p[0];
  __syncthreads();
  for (int j = 0; j < live; ++j) p[j * n] = r[j] * r[live - 1 - j] + s[n] + local[n + 1];
}}
"""
        for i in range(3)
    )


@needs("nvcc", "ar")
class Routes(Case):
    def build(self, seed):
        """Returns ptxas's figures, and the arguments of each route to them."""
        folder = self.dir / str(seed)
        self.write(f"{seed}/k.cu", source(seed))
        (folder / "kept").mkdir()
        log = self.run_tool(
            "nvcc",
            "-c",
            "-arch=sm_80",
            "-Xptxas=-v",
            "--keep",
            "--keep-dir=kept",
            "k.cu",
            cwd=folder,
        ).stderr
        (folder / "k.log").write_text(log)
        self.run_tool("ar", "rc", "k.a", "k.o", cwd=folder)
        ptx, cubin = folder / "kept/k.ptx", next((folder / "kept").glob("*.cubin"))
        routes = [
            [ptx],
            [folder / "k.log"],
            [ptx, "--log", folder / "k.log"],
            [cubin],
            [folder / "k.o"],
            [folder / "k.a"],
        ]
        for number, route in enumerate(routes[:4]):
            self.ptxres(*route, "--json", "-o", folder / f"{number}.json")
            routes.append([folder / f"{number}.json"])
        return printed_figures(log), routes

    def expect(self, runs):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda run: self.ptxres(*run[1], code=run[0]), runs))

    def test_budgets(self):
        for seed in range(3):
            figures, routes = self.build(seed)
            draw, runs = random.Random(seed), []
            for metric, option in OPTIONS.items():
                most = max(kernel[metric] for kernel in figures.values())
                for limit, code in ((most, 0), (most - 1, 1)):
                    key = metric.replace("frame", "stack")
                    budget = self.write(f"{key}{limit}.toml", f"[[budget]]\n{key} = {limit}\n")
                    for route in routes:
                        runs += [
                            (code, [*route, option, limit, "--format", name])
                            for name in draw.sample(FORMATS, 3)
                        ]
                        runs += [
                            (code, [*command, *route, "--budget", budget])
                            for command in ([], ["explain"], ["occupancy"])
                        ]
            self.expect(runs)

    def test_baselines_and_diffs(self):
        builds = [self.build(seed) for seed in (3, 4)]
        draw, runs = random.Random(0), []
        for number, (old, old_routes) in enumerate(builds):
            # A log has no constants or parameters to compare; every route has its other figures.
            self.ptxres(*old_routes[1], "--write-baseline", f"{number}.json")
            for new, routes in builds:
                code = int(
                    any(new[name][metric] > old[name][metric] for name in new for metric in OPTIONS)
                )
                self.assertEqual(code, int(new is not old))
                for route in routes:
                    runs += [
                        (code, [*route, "--baseline", f"{number}.json", "--format", name])
                        for name in draw.sample(FORMATS, 2)
                    ]
                    if len(route) == 1:
                        gates = (
                            ["--fail-on-regression"],
                            ["--deny", "regression"],
                            ["--budget", self.write("d.toml", 'deny = ["regression"]')],
                        )
                        runs += [
                            (
                                code,
                                [
                                    "diff",
                                    *old_routes[1],
                                    *route,
                                    *gate,
                                    "--format",
                                    draw.choice(FORMATS[:-1]),
                                ],
                            )
                            for gate in gates
                        ]
        self.expect(runs)


if __name__ == "__main__":
    main()

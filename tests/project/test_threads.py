"""Each path that uses threads gives what one thread gives.

.ci/release also runs this under ThreadSanitizer.
"""

from harness import HEADER, SAMPLES, Case, kernel, log_block, main, needs


class Threads(Case):
    def check(self, *arguments):
        many, one = (self.ptxres(*arguments, "--json", "-j", jobs).stdout for jobs in (8, 1))
        self.assertIn('"name"', many)
        self.assertEqual(many, one)

    def test_units_rows_and_json(self):
        for i in range(16):
            self.write(
                f"d/{i}.ptx",
                HEADER + "".join(kernel(f"_Z2k{i % 10}ILi{n}EEvv", shared=n) for n in range(100)),
            )
            self.write(f"d/{i}.log", "".join(log_block(f"k{n}") for n in range(100)))
        self.check("--static", "d")
        budget = self.write("b.toml", '[[budget]]\nkernel = "k*"\nblock = 64\n')
        self.check(
            "--static", "d", "--log", "d/0.log", "--budget", budget, "--allow", "unused-selector"
        )

    @needs("nvcc", "nvdisasm")
    def test_tools_and_their_cache(self):
        self.run_tool(
            "nvcc", "-fatbin", "-arch=sm_80", "-Xfatbin=-compress-all", SAMPLES / "tile.cu"
        )
        self.write("many.fatbin", (self.dir / "tile.fatbin").read_bytes() * 8)
        self.check(
            "many.fatbin",
            SAMPLES / "tile.ptx",
            SAMPLES / "tile.ptx",
            SAMPLES / "staged.ptx",
            "--arch",
            "80,90",
        )
        self.check("tune", SAMPLES / "pressure.ptx", "--kernel", "roomy")
        self.check("sass", SAMPLES / "tile.ptx", SAMPLES / "staged.ptx")


if __name__ == "__main__":
    main()

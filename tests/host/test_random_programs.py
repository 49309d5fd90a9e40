"""A short run of random_programs.py."""

from builds import CLANG
from harness import Case, main, needs
from random_programs import try_program


class RandomPrograms(Case):
    def assert_every_launch_fits(self, seed, compiler):
        faults, counts = try_program(seed, compiler, self.dir)
        self.assertEqual(faults, [])
        # A reader that proved nothing would have no faults either.
        self.assertGreater(counts["complete"], counts["launch"] // 10)
        self.assertGreater(counts["constant"], 50)

    @needs("nvcc", "gcc", "g++", "strip")
    def test_gcc(self):
        self.assert_every_launch_fits(1, "g++")

    @needs("nvcc", "gcc", CLANG, "strip")
    def test_clang(self):
        self.assert_every_launch_fits(2, CLANG)


if __name__ == "__main__":
    main()

"""Compressed files that a tar has filled up with zeros."""

import gzip
import shutil

from harness import HEADER, Case, kernel, main, needs


class Padding(Case):
    def setUp(self):
        super().setUp()
        self.write("k.ptx", HEADER + kernel(shared=1200))
        shutil.make_archive(str(self.dir / "k"), "tar", self.dir, "k.ptx")
        self.tar = (self.dir / "k.tar").read_bytes()

    def check(self, packed):
        # The last is longer than the pieces in which a file is read.
        for zeros in (1, 10240 - len(packed), 200000):
            report = self.report("--static", self.write("padded", packed + bytes(zeros)))
            self.assertEqual([row["usage"]["shared_bytes"] for row in report["kernels"]], [1200])
            self.assertEqual(report["omissions"], [])
        for damaged in (packed + bytes(512) + b"other", packed[:-12] + bytes(512)):
            self.ptxres("--static", self.write("padded", damaged), code=2)

    def test_gzip(self):
        self.check(gzip.compress(self.tar))
        self.check(gzip.compress(self.tar[:700]) + bytes(100) + gzip.compress(self.tar[700:]))

    @needs("cmake")
    def test_zstd(self):
        self.run_tool("cmake", "-E", "tar", "cf", "k.tar.zst", "--zstd", "k.ptx")
        self.check((self.dir / "k.tar.zst").read_bytes())


if __name__ == "__main__":
    main()

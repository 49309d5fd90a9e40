"""A layer includes only itself and the layers in rows below its own."""

import re

from harness import ROOT, Case, main

ROWS = ["cli", "render check", "analysis", "input", "lint toolchain", "account binary", "ptx", "model", "target", "support"]
DEPTH = {layer: depth for depth, row in enumerate(ROWS) for layer in row.split()}
# They are slow to compile and to lint.
CONFINED = {"CLI/": "src/cli/arguments.cpp", "nlohmann/": "src/input/json.cpp", "toml++/": "src/check/budget_file.cpp", "regex": None}


class Layers(Case):
    def test_includes(self):
        files = [*ROOT.glob("src/*/*.cpp"), *ROOT.glob("include/ptxres/*/*.h")]
        self.assertEqual({path.parent.name for path in files}, set(DEPTH))
        for path in files:
            with self.subTest(str(path)):
                text, layer = path.read_text(), path.parent.name
                used = set(re.findall(r'#include "ptxres/(\w+)/', text)) - {layer}
                self.assertEqual([other for other in used if DEPTH[other] <= DEPTH[layer]], [])
                for library, home in CONFINED.items():
                    self.assertTrue(f"#include <{library}" not in text or str(path.relative_to(ROOT)) == home, library)


if __name__ == "__main__":
    main()

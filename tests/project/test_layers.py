"""A layer includes only itself and the layers in rows below its own."""

import re

from harness import ROOT, Case, main

ROWS = ["cli", "render", "check", "diff tune sass", "join", "gather", "input", "store tools host profile lint", "logs account binary", "flow", "ptx", "policy", "model", "target names", "support"]
DEPTH = {layer: depth for depth, row in enumerate(ROWS) for layer in row.split()}
# They are slow to compile and to lint.
CONFINED = {"CLI/": "src/cli/arguments.cpp", "nlohmann/json.hpp": "src/support/io/json.cpp", "toml++/": "src/check/budget_file.cpp", "regex": None}


class Layers(Case):
    def test_includes(self):
        files = {path: path.relative_to(ROOT / top).parts[0] for top, kind in (("src", "*.cpp"), ("include/ptxres", "*.h")) for path in (ROOT / top).rglob(kind)}
        self.assertEqual(set(files.values()), set(DEPTH))
        for path, layer in files.items():
            with self.subTest(str(path)):
                text = path.read_text()
                if "platform" not in path.relative_to(ROOT).parts:
                    self.assertNotRegex(text, r"#include <(sys/|unistd|fcntl|csignal|sched|spawn|poll|windows)")
                used = set(re.findall(r'#include "ptxres/(\w+)/', text)) - {layer}
                self.assertEqual([other for other in used if DEPTH[other] <= DEPTH[layer]], [])
                for library, home in CONFINED.items():
                    self.assertTrue(f"#include <{library}" not in text or str(path.relative_to(ROOT)) == home, library)


if __name__ == "__main__":
    main()

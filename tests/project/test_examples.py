"""The examples in the README and the docs are what the program does.

Each `console` block runs in a folder that holds a copy of samples/. `tests/run --update` rewrites
the output. Figures that ptxas chooses are compared only under the release that the docs quote.
"""

import os
import re
import shutil

from harness import PTXRES, ROOT, SAMPLES, UPDATE, Case, main, needs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUOTED_RELEASE = "13.0.88"


class Examples(Case):
    @needs("ptxas", "nvcc", "nvdisasm", "jq")
    def test_console_blocks(self):
        shutil.copytree(SAMPLES, self.dir / "samples")
        env = {"COLUMNS": "80", "PATH": os.path.dirname(PTXRES) + os.pathsep + self.env["PATH"]}
        same_release = self.report("doctor")["tools"][0]["version"] == QUOTED_RELEASE
        commands = []

        def rerun(example):
            commands.append(example[1])
            output = self.run_tool("bash", "-c", "exec 2>&1\n" + example[1], env=env, code=None).stdout
            self.assertNotIn("[bad-input]", output)
            return f"$ {example[1]}\n{output}" if same_release or "--static" in example[1] else example[0]

        for page in PAGES:
            with self.subTest(page.name):
                text = page.read_text(encoding="utf-8")
                actual = re.sub(r"(?<=```console\n).*?(?=```)", lambda block: re.sub(r"\$ (.*)\n(?:(?!\$ ).*\n)*", rerun, block[0]), text, flags=re.S)
                if UPDATE:
                    page.write_text(actual, encoding="utf-8")
                else:
                    self.assertEqual(actual, text)
        self.assertGreater(len(commands), 10)

    def test_toml_blocks_are_valid_budget_files(self):
        blocks = [block for page in PAGES for block in re.findall(r"```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.S)]
        self.assertTrue(blocks)
        for block in blocks:
            self.assertNotIn("bad-input", self.ptxres("--static", SAMPLES / "tile.ptx", "--budget", self.write("b.toml", block), code=None).stderr)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")

    def test_every_option_metric_and_rule_is_documented(self):
        docs = "".join(page.read_text(encoding="utf-8") for page in PAGES)
        names = re.findall(r"^\.BR? (?:\\-\w, )?(\S+)", self.ptxres("generate", "man").stdout, re.M)
        self.assertGreater(len(names), 80)
        self.assertEqual([name for name in names if "`" + name.replace("\\", "") not in docs], [])


if __name__ == "__main__":
    main()

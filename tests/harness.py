"""What the tests of the real program share."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples"
PTXRES = str(Path(os.environ.get("PTXRES", ROOT / "build" / "ptxres")).resolve())
UPDATE = bool(os.environ.get("PTXRES_UPDATE"))
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


def needs(*tools):
    """Skips a test, visibly, where a tool is missing."""
    missing = [tool for tool in tools if not shutil.which(tool)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def kernel(name="k", shared=0, body="", params=""):
    """An entry with one shared array, named tile, of that many bytes."""
    tile = f"  .shared .b8 tile[{shared}];\n  st.volatile.shared.u8 [tile], 1;\n" if shared else ""
    return f".visible .entry {name}({params})\n{{\n{tile}  {body}\n  ret;\n}}\n"


def log_block(name="k", registers=32, shared=0, spills=0, arch="sm_80"):
    """What ptxas -v prints for one kernel."""
    return (
        f"ptxas info    : Compiling entry function '{name}' for '{arch}'\n"
        f"ptxas info    : Function properties for {name}\n"
        f"    {spills} bytes stack frame, {spills} bytes spill stores, {spills} bytes spill loads\n"
        f"ptxas info    : Used {registers} registers, {shared} bytes smem, 360 bytes cmem[0]\n"
    )


def printed_figures(log):
    """The figures in a plain ptxas -v log, by kernel, read without ptxres."""
    patterns = {
        "registers": r"Used (\d+) registers",
        "shared_bytes": r"(\d+) bytes smem",
        "frame_bytes": r"(\d+) bytes stack frame",
        "spill_store_bytes": r"(\d+) bytes spill stores",
        "spill_load_bytes": r"(\d+) bytes spill loads",
    }
    return {
        name: {key: int((re.search(pattern, block) or [0, 0])[1]) for key, pattern in patterns.items()}
        for name, block in re.findall(r"entry function '([^']+)' for(.*?Used [^\n]*)", log, re.S)
    }


class Case(unittest.TestCase):
    """Each test gets a folder of its own, which is also its cache and its temporary folder."""

    maxDiff = None

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="ptxres-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.dir)
        (self.dir / "tmp").mkdir()
        unset = ("COLUMNS", "NO_COLOR", "PTXAS", "LC_ALL", "LC_CTYPE")
        self.env = {key: value for key, value in os.environ.items() if key not in unset}
        self.env.update(XDG_CACHE_HOME=str(self.dir / "cache"), TMPDIR=str(self.dir / "tmp"), LANG="C.UTF-8")
        # A sanitizer's own exit code, 1, would look like a failed check.
        self.env.update(ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99")

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def script(self, name, body):
        """A stand-in for a tool."""
        self.write(name, "#!/bin/sh\n" + body + "\n")
        (self.dir / name).chmod(0o755)
        return str(self.dir / name)

    def run_tool(self, *command, code=0, cwd=None, env=None, stdin=None):
        done = subprocess.run(
            [str(word) for word in command], cwd=cwd or self.dir, env={**self.env, **(env or {})},
            input=stdin or "", capture_output=True, encoding="utf-8", check=False,
        )
        if code is not None:
            self.assertEqual(done.returncode, code, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
        return done

    def ptxres(self, *arguments, **options):
        return self.run_tool(PTXRES, *arguments, **options)

    def report(self, *arguments, **options):
        return json.loads(self.ptxres("--json", *arguments, **options).stdout)

    def rows(self, *arguments, **options):
        return {row["name"]: row for row in self.report(*arguments, **options)["kernels"]}

    def finding(self, report, rule):
        """The one finding of that rule."""
        found = [finding for finding in report["findings"] if finding["rule"] == rule]
        self.assertEqual(len(found), 1, report["findings"])
        return found[0]


def main():
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful() or not result.testsRun:
        sys.exit(1)
    if result.skipped:
        sys.exit(1 if os.environ.get("PTXRES_NO_SKIP") else 77)

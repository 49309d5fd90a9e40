"""Finding ptxas, surviving it, and caching what it says."""

import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import HEADER, PTXRES, Case, kernel, main, needs

VERSION = 'if [ "$1" = --version ]; then echo "Cuda compilation tools, release 13.0, V13.0.1"; exit; fi\n'


class WithStandIns(Case):
    def setUp(self):
        super().setUp()
        self.write("k.ptx", HEADER + kernel(shared=64))

    def test_a_missing_ptxas_warns_unless_required(self):
        report = self.report("k.ptx", "--ptxas", "/no/such/ptxas")
        self.assertEqual(self.finding(report, "ptxas-unavailable")["severity"], "warning")
        self.assertIsNone(report["kernels"][0]["measured"])
        self.ptxres("k.ptx", "--ptxas", "/no/such/ptxas", "--require-ptxas", code=2)

    def test_a_ptxas_that_fails_never_passes(self):
        cases = {"kill -SEGV $$": "crashed with signal 11", "sleep 60": "timed out", "exec >&- 2>&-; sleep 60": "timed out",
                 "exit 3": "exited with code 3", "exit 0": "printed no figures",
                 "echo 'ptxas fatal : (C7901) Internal compiler error.'; exit 255": "Internal compiler error"}
        for body, message in cases.items():
            with self.subTest(body):
                report = self.report("k.ptx", "--max-smem", "1K", "--timeout", "1", "--ptxas", self.script("ptxas", VERSION + body), code=2)
                self.assertIn(message, self.finding(report, "tool-failed")["message"])
                self.assertEqual(report["kernels"][0]["predicted"]["shared_bytes"], 64)
                self.assertEqual(list((self.dir / "tmp").iterdir()), [])

    def test_static_starts_nothing(self):
        self.ptxres("--static", "k.ptx", env={"PTXAS": self.script("ptxas", "touch ran")})
        self.assertFalse((self.dir / "ran").exists())

    def test_an_interrupt_removes_the_temporary_folder_and_the_tool(self):
        ptxas = self.script("ptxas", VERSION + "echo $$ > pid.new; mv pid.new pid; exec sleep 60")
        with subprocess.Popen([PTXRES, "k.ptx", "--ptxas", ptxas], cwd=self.dir, env=self.env,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            while not (self.dir / "pid").exists() and process.poll() is None:
                time.sleep(0.01)
            self.assertEqual([folder.stat().st_mode & 0o777 for folder in (self.dir / "tmp").iterdir()], [0o700])
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])
        self.assertFalse((self.dir / "/proc" / (self.dir / "pid").read_text().strip()).exists())

    def test_doctor_follows_the_search_order(self):
        def found(**env):
            return self.report("doctor", env=env)["tools"][0]

        in_home, on_path, named = (self.script(name, VERSION) for name in ("home/bin/ptxas", "path/ptxas", "named"))
        settings = {"CUDA_HOME": str(self.dir / "home"), "PATH": "/nowhere"}
        self.assertEqual(found(**settings), {"name": "ptxas", "path": in_home, "version": "13.0.1"})
        settings["PATH"] = str(self.dir / "path")
        self.assertEqual(found(**settings)["path"], on_path)
        self.assertEqual(found(**settings, PTXAS=named)["path"], named)


@needs("ptxas")
class WithTheRealOne(Case):
    def setUp(self):
        super().setUp()
        self.write("k.ptx", HEADER + kernel(shared=64))
        self.wrap("")

    def wrap(self, comment):
        self.env["PTXAS"] = self.script("ptxas", f'[ "$1" = --version ] || echo run >> runs\nexec {shutil.which("ptxas")} "$@" #{comment}')

    def runs(self):
        return len((self.dir / "runs").read_text().split())

    def test_wrong_ptx_exits_1_at_its_line(self):
        self.write("$(touch x).ptx", (HEADER + kernel(body="frobnicate.u32 %r;")).replace("\n", "\r\n"))
        finding = self.report("$(touch x).ptx", code=1)["findings"][0]
        self.assertEqual((finding["rule"], finding["file"], finding["line"]), ("toolchain-error", "$(touch x).ptx", 6))
        self.assertFalse((self.dir / "x").exists())

    def test_ptx_that_is_too_new_only_warns(self):
        self.write("k.ptx", HEADER.replace("8.0", "19.9") + kernel(body="frobnicate.u32 %r;"))
        self.finding(self.report("k.ptx"), "ptxas-unavailable")
        self.ptxres("k.ptx", "--require-ptxas", code=2)

    def test_dropped_targets_move_up_only_from_sm_30(self):
        report = self.report(self.write("k.ptx", HEADER.replace("sm_80", "sm_30") + kernel()))
        self.finding(report, "target-moved")
        self.assertEqual((report["kernels"][0]["target"], report["kernels"][0]["measured"]["source"]), ("sm_30", "ptxas"))
        row = self.rows(self.write("k.ptx", HEADER.replace("sm_80", "sm_20") + kernel()))["k"]
        self.assertEqual((row["arch"], row["measured"]), ("sm_20", None))

    def test_a_target_that_cannot_be_assembled_is_predicted(self):
        report = self.report("k.ptx", "--arch", "75,80")
        self.finding(report, "target-mismatch")
        self.assertEqual([(row["arch"], bool(row["measured"])) for row in report["kernels"]], [("sm_75", False), ("sm_80", True)])

    def test_the_cache_is_keyed_on_everything(self):
        first = self.ptxres("--json", "k.ptx").stdout
        self.assertEqual((self.ptxres("--json", "k.ptx").stdout, self.runs()), (first, 1))
        for count, arguments in enumerate((["--no-cache"], ["--arch", "90"], ["-Xptxas", "-O0"]), start=2):
            self.ptxres("k.ptx", *arguments)
            self.assertEqual(self.runs(), count)
        self.assertEqual(self.rows(self.write("k.ptx", HEADER + kernel(shared=65)))["k"]["measured"]["shared_bytes"], 65)
        self.wrap("upgraded")
        self.ptxres("k.ptx")
        self.assertEqual(self.runs(), 6)

    def test_a_bad_cache_changes_nothing(self):
        with ThreadPoolExecutor(4) as pool:
            outputs = set(pool.map(lambda _: self.ptxres("--json", "k.ptx").stdout, range(8)))
        for damage in (lambda data: data.replace(b"64 bytes smem", b"99 bytes smem"), lambda data: data[:50], lambda data: b""):
            for entry in (self.dir / "cache/ptxres").iterdir():
                entry.write_bytes(damage(entry.read_bytes()))
            outputs.add(self.ptxres("--json", "k.ptx").stdout)
        outputs.add(self.ptxres("--json", "k.ptx", env={"XDG_CACHE_HOME": "/proc/read-only"}).stdout)
        self.assertEqual(len(outputs), 1)


if __name__ == "__main__":
    main()

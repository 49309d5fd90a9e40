"""Every library that the program holds has its licence in the notices."""

import re
import unittest
from pathlib import Path

from harness import PTXRES, ROOT, Case, main

BUILD = Path(PTXRES).parent


def libraries_without_notice(notices, link_command=""):
    """Those libraries whose headers the source includes, and the archives that the link names."""
    sources = [
        path
        for top in ("src", "include")
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".cpp", ".h") and "platform" not in path.parts
    ]
    headers = {
        name
        for path in sources
        for name in re.findall(r"#include <([A-Za-z\d+]+)[\w/]*\.h(?:pp)?>", path.read_text())
        if not name.endswith("intrin")
    }
    archives = set(re.findall(r"/(lib[\w+]+)\.a\b", link_command))
    notices = {
        title.lower(): text
        for title, text in re.findall(
            r"^======== ([^\n]*) ========\n(.*?)(?=^======== [^\n]* ========$|\Z)",
            notices.replace("\r", ""),
            re.M | re.S,
        )
    }
    return sorted(
        name
        for name in headers | archives
        if not any(
            name.lower() in title and "copyright" in text.lower() for title, text in notices.items()
        )
    )


@unittest.skipUnless((BUILD / "CPackConfig.cmake").exists(), "needs a build that can make packages")
class Notices(Case):
    def test_each_library_has_one(self):
        notices = (BUILD / "THIRD-PARTY-NOTICES.txt").read_text()
        link = "".join(
            path.read_text() for path in BUILD.glob("src/CMakeFiles/ptxres.dir/link.txt")
        )
        self.assertEqual(libraries_without_notice(notices, link), [])
        self.assertEqual(
            libraries_without_notice(
                notices.replace("== fmt ==", "== other =="), link + " /lib/libnew.a"
            ),
            ["fmt", "libnew"],
        )


if __name__ == "__main__":
    main()

"""The HTML report, in a real browser."""

import html
import json
import re

from harness import SAMPLES, log_block, main, needs
from test_formats import NAME, WithHostileNames

TOOLS = """
const names = () => [...document.querySelectorAll("#kernels tbody tr")].map((row) => row.firstChild.textContent);
const sortBy = (title) => [...document.querySelectorAll("th")].find((cell) => cell.textContent === title).click();
const search = (text) => { const box = document.getElementById("filter"); box.value = text; box.dispatchEvent(new Event("input")); };
const count = (selector) => document.querySelectorAll(selector).length;
"""


@needs("chromium")
class Page(WithHostileNames):
    def evaluate(self, page, steps, *flags):
        """Runs `steps` in the loaded page, and returns what they return."""
        probe = f'<script>{{{TOOLS}document.body.dataset.result = JSON.stringify((() => {{ {steps} }})());}}</script></body>'
        self.write("page.html", page.replace("</body>", probe))
        dom = self.run_tool("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run",
                            f"--user-data-dir={self.dir}/profile", *flags, "--dump-dom", (self.dir / "page.html").as_uri()).stdout
        return json.loads(html.unescape(re.search(r'data-result="([^"]*)"', dom)[1]))

    def test_names_stay_text(self):
        result = self.evaluate(self.output("html"), 'return [document.title, count("img"), document.querySelector("h2").textContent, count("#findings p")];')
        self.assertEqual(result, ["ptxres report", 0, NAME, 1])

    def test_sorting_filtering_maps_and_curves(self):
        page = self.ptxres("--static", SAMPLES / "tile.ptx", "--format", "html").stdout
        self.assertNotRegex(page, r"(src|href)=")
        result = self.evaluate(page, 'sortBy("Shared"); const sorted = names(); search("SUM"); return [sorted, names().length, count(".curve"), count(".map")];')
        self.assertEqual(result, [["transpose", "blur", "sum", "<double, 256>", "<float, 128>"], 3, 3, 3])

    def test_light_and_dark(self):
        colours = [self.evaluate(self.output("html"), "return getComputedStyle(document.body).backgroundColor;", f"--blink-settings=preferredColorScheme={scheme}") for scheme in (0, 1)]
        dark, light = (int(re.search(r"\d+", colour)[0]) for colour in colours)
        self.assertLess(dark + 128, light)

    def test_ten_thousand_kernels_put_few_rows_in_the_page(self):
        page = self.ptxres(self.write("many.log", "".join(log_block(f"k{i}", shared=i) for i in range(10_000))), "--format", "html").stdout
        result = self.evaluate(page, 'sortBy("Shared"); const top = names(); document.getElementById("more").click(); const more = names().length;'
                                     'search("k7777"); return [top[0], top.length, more, names()];')
        self.assertEqual(result, ["k9999", 200, 400, ["k7777"]])


if __name__ == "__main__":
    main()

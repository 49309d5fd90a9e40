"""Each format, read back by an independent parser, with names that try to break out of it."""

import csv
import io
import json
import re
import urllib.parse
import xml.etree.ElementTree as xml

import jsonschema
from harness import SAMPLES, Case, log_block, main, needs
from markdown_it import MarkdownIt

NAME = '=cmd|`x`*y*_z_[a](b)</script><img/src=x/onerror="document.title=1">&@me,"q"%0A::error::'
PATH = "-1+1|a,b::c\n::warning::d<e>.log"


class WithHostileNames(Case):
    def setUp(self):
        super().setUp()
        self.write(PATH, log_block(NAME, registers=99) + log_block("calm"))

    def output(self, name):
        return self.ptxres("--format", name, "--max-regs", "64", "--", PATH, code=1).stdout


class Formats(WithHostileNames):
    def test_json(self):
        row = json.loads(self.output("json"))["kernels"][0]
        self.assertEqual((row["name"], row["path"]), (NAME, PATH))

    def test_csv(self):
        first, second = csv.DictReader(io.StringIO(self.output("csv")))
        self.assertEqual((first["name"], first["path"]), ("'" + NAME, "'" + PATH.replace("\n", "\\x0a")))
        self.assertEqual((second["name"], second["registers"], second["param_bytes"]), ("calm", "32", ""))

    def test_markdown(self):
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(self.output("markdown"))
        cells = [token for before, token in zip(tokens, tokens[1:]) if before.type == "td_open"]
        self.assertEqual([[child.content for child in cell.children] for cell in cells[:3]], [[NAME], [PATH.replace("\n", "\\x0a")], ["sm_80"]])
        self.assertEqual({child.type for token in tokens for child in token.children or []}, {"text", "strong_open", "strong_close"})

    def test_markdown_fits_a_github_comment(self):
        self.write("a.log", "".join(log_block(f"{'<' * 200}{i}") for i in range(3000)))
        self.write("b.log", "".join(log_block(f"{'<' * 200}{i + 1000}", registers=99) for i in range(3000)))
        for arguments in (["b.log", "--max-regs", "9"], ["diff", "a.log", "b.log", "--fail-on-regression"]):
            text = self.ptxres(*arguments, "--format", "markdown", code=1).stdout
            self.assertLess(len(text), 65536)
            self.assertIn("more did not fit", text)

    def test_github(self):
        (line,) = self.output("github").splitlines()
        level, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        fields = dict(field.split("=", 1) for field in properties.split(","))
        self.assertEqual((level, urllib.parse.unquote(fields["file"])), ("error", PATH))
        self.assertTrue(urllib.parse.unquote(message).startswith(NAME))

    def test_sarif(self):
        log = json.loads(self.output("sarif"))
        (result,) = log["runs"][0]["results"]
        self.assertEqual((log["version"], result["level"]), ("2.1.0", "error"))
        self.assertEqual(log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"], result["ruleId"])
        uri = urllib.parse.urlsplit(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        self.assertEqual((uri.scheme, urllib.parse.unquote(uri.path)), ("", PATH))

    def test_junit(self):
        suite = xml.fromstring(self.output("junit"))[0]
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("2", "1"))
        self.assertEqual([(case.get("name"), [child.tag for child in case]) for case in suite], [(NAME + " [sm_80]", ["failure"]), ("calm [sm_80]", [])])

    def test_findings_point_at_the_cuda_source(self):
        line = 1 + next(i for i, text in enumerate((SAMPLES / "pressure.cu").read_text().splitlines()) if "rotate(" in text)
        output = self.ptxres("--static", SAMPLES / "pressure.ptx", "--kernel", "rotate", "--max-param", "0", "--format", "github", code=1).stdout
        self.assertIn(f"::error file=samples/pressure.cu,line={line},", output)


class Schema(Case):
    def validate(self, document, definition=None):
        schema = json.loads(self.ptxres("schema").stdout)
        jsonschema.Draft202012Validator.check_schema(schema)
        jsonschema.Draft202012Validator({"$ref": f"#/$defs/{definition}", "$defs": schema["$defs"]} if definition else schema).validate(document)

    def test_documents_without_tools(self):
        self.write("k.log", log_block(spills=4) + "ptxas warning : something\n")
        report = self.report("--static", *SAMPLES.glob("*.ptx"), "k.log", "missing", "--max-smem", "1", "--group", code=2)
        self.validate(report)
        report["kernels"][0]["usage"]["shared_bytes"] = "many"
        self.assertRaises(jsonschema.ValidationError, self.validate, report)
        self.ptxres("--static", SAMPLES / "tile.ptx", "k.log", "--write-baseline", "base.json")
        self.validate(json.loads((self.dir / "base.json").read_text()), "baseline")
        self.validate(self.report("diff", "base.json", self.write("new.log", log_block() + log_block("fresh"))), "diff")
        self.validate(self.report("occupancy", "--arch", "t4,h100", "--regs", "40"), "occupancy")

    @needs("ptxas", "nvdisasm")
    def test_documents_with_tools(self):
        self.validate(self.report("tune", SAMPLES / "pressure.ptx", "--block", "128"), "tune")
        self.validate(self.report("sass", SAMPLES / "pressure.ptx", "--listing"), "sass")
        saved = self.ptxres("--json", *SAMPLES.glob("*.ptx"), "--arch", "80,90", "--block", "64", "--dynamic-smem", "32K").stdout
        self.validate(json.loads(saved))
        self.assertEqual(self.ptxres("--json", self.write("saved.json", saved)).stdout, saved)


if __name__ == "__main__":
    main()

"""Prints `FILE:CLASS.METHOD` for each test in the given files, without importing them."""

import ast
import sys
from pathlib import Path


def tests_in(path):
    methods_by_class = {}
    for node in ast.parse(Path(path).read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef):
            bases = [methods_by_class.get(ast.unparse(base), ()) for base in node.bases]
            own = [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
            methods_by_class[node.name] = set(own).union(*bases)
    return [
        f"{name}.{method}"
        for name, methods in methods_by_class.items()
        for method in sorted(methods)
        if method.startswith("test")
    ]


def main():
    for path in sys.argv[1:]:
        tests = tests_in(path)
        if not tests:
            sys.exit(f"{path} has no test")
        for test in tests:
            print(f"{path}:{test}")


if __name__ == "__main__":
    main()

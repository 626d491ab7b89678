"""The VS Code extension's files are whole, and its grammar keeps up with the lexer."""

import json
import re
import unittest
from typing import Any

from scratch import ROOT

EDITOR = ROOT / "src/editor"


def read(name: str) -> Any:
    return json.loads((EDITOR / name).read_text())


class Extension(unittest.TestCase):
    def setUp(self) -> None:
        self.package = read("package.json")
        self.grammar = read(self.package["contributes"]["grammars"][0]["path"])

    def scope_of(self, word: str) -> str:
        rules = [rule for rule in self.grammar["patterns"] if "match" in rule and re.fullmatch(rule["match"], word)]
        return str(rules[0]["name"]) if rules else "plain"

    def test_the_files_that_it_names_exist(self) -> None:
        self.assertTrue((EDITOR / self.package["main"]).is_file())
        self.assertIn("comments", read(self.package["contributes"]["languages"][0]["configuration"]))

    def test_every_keyword_and_operator_is_highlighted(self) -> None:
        spellings = re.findall(r'"([^"\s]+)"\]?(?: =|,) \w+Token', (ROOT / "std/compiler/lex/spellings.tw").read_text())
        self.assertGreater(len(spellings), 50)
        self.assertCountEqual([word for word in spellings if self.scope_of(word) == "plain"], "()[]{},:;.")

    def test_numbers(self) -> None:
        for number in ["7", "1_000", "1.", ".5", "1.e2", "2E-3", "0xff", "0b101"]:
            self.assertEqual(self.scope_of(number), "constant.numeric.twill")


if __name__ == "__main__":
    unittest.main()

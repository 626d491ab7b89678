"""`twill lsp`, with a scripted client."""

import json
import unittest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from scratch import PATIENCE, ScratchTest

MODEL = """\
import "lib.tw" as lib
import "std/text" as text
unit m
let reach: m = 2
let p = { w: ones(2, 3), b: 1 }
fn predict(x) {
  let hidden = p.w @ x * reach
  lib.twice(hidden)
}
print(predict(ones(3)), text.trim(" a"))
"""

SHAPES = """\
mode systems
struct Point { x: F64, y: F64 }
enum Shape { Dot(Point), Empty }
fn left(shape: Shape, origin: Point) -> F64 {
  let count = 3
  match shape { Dot(at) => at.x - origin.x, Empty => 0.0 }
}
"""


def span(found: Any) -> tuple[int, int, int]:
    return found["range"]["start"]["line"], found["range"]["start"]["character"], found["range"]["end"]["character"]


class LanguageServer(ScratchTest):
    def setUp(self) -> None:
        super().setUp()
        self.library = self.write("a b/lib.tw", "# Doubles it.\nfn twice(x) = 2 * x\n")
        self.uri = (self.folder / "a b/main.tw").as_uri()
        self.server = self.start("lsp")
        self.introduction = self.request("initialize")["result"]

    def send_bytes(self, body: bytes) -> None:
        assert self.server.stdin is not None
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n" % len(body) + body)
        self.server.stdin.flush()

    def send(self, **message: Any) -> None:
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def receive(self) -> Any:
        assert self.server.stdout is not None
        length = int(self.server.stdout.readline().removeprefix(b"Content-Length:"))
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(length))

    def request(self, method: str, **parameters: Any) -> Any:
        self.send(id=12345678, method=method, params=parameters)
        reply = self.receive()
        self.assertEqual(repr(reply["id"]), "12345678")
        return reply

    def diagnostics_after(self, event: str, document: Any, **parameters: Any) -> Any:
        self.send(method=f"textDocument/{event}", params={"textDocument": {"uri": self.uri, **document}, **parameters})
        return self.receive()["params"]["diagnostics"]

    def open(self, text: str) -> Any:
        self.text = text
        return self.diagnostics_after("didOpen", {"text": text})

    def ask(self, method: str, **parameters: Any) -> Any:
        return self.request(f"textDocument/{method}", textDocument={"uri": self.uri}, **parameters)["result"]

    def ask_at(self, method: str, marked: str) -> Any:
        """`marked` is a piece of the document, with a | at the cursor."""
        lines = self.text[: self.text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
        return self.ask(method, position={"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2})

    def hover(self, marked: str) -> str:
        return str(self.ask_at("hover", marked)["contents"]["value"]).removeprefix("```twill\n").replace("\n```", "")

    def labels(self, marked: str) -> list[str]:
        return [item["label"] for item in self.ask_at("completion", marked)]

    def test_life_cycle(self) -> None:
        self.assertEqual(self.introduction["serverInfo"]["name"], "twill")
        self.assertEqual(self.introduction["capabilities"]["textDocumentSync"], 1)
        self.send_bytes(b"{ not JSON")
        self.send(method="$/unknown")
        self.send(method="textDocument/didOpen", params=[1])
        self.assertEqual(self.request("unknown")["error"]["code"], -32601)
        self.assertIsNone(self.ask("hover"))
        self.assertIsNone(self.request("shutdown")["result"])
        self.send(method="exit")
        self.assertEqual(self.server.wait(PATIENCE), 0)

    def test_exit_without_shutdown(self) -> None:
        self.send(method="exit")
        self.assertEqual(self.server.wait(PATIENCE), 1)

    def test_end_of_input(self) -> None:
        self.server.communicate(b"Content-Length: 99\r\n\r\n{", PATIENCE)
        self.assertEqual(self.server.returncode, 0)

    def test_diagnostics_have_exact_ranges_in_utf16(self) -> None:
        [found] = self.open('print("é😀", nothing, 1)\n')
        self.assertEqual((span(found), found["severity"], found["source"]), ((0, 13, 20), 1, "twill"))
        self.assertEqual(self.diagnostics_after("didChange", {}, contentChanges=[{"text": "x"}, {"text": MODEL}]), [])
        self.assertEqual(self.diagnostics_after("didClose", {}), [])

    def test_diagnostics_survive_syntax_errors_without_cascades(self) -> None:
        for broken in [
            "let a = 1 +",
            "let a = f(1,",
            "fn a() {\n  if true {\n}",
            'let a = "open',
            "let a = 1 $ 2",
            "fn a(x y) {\n  x\n}",
        ]:
            with self.subTest(broken):
                found = self.open(f"let z = zeros(2) + zeros(3)\n{broken}\nlet b = a\nprint(nothing)\nlet c = )\n")
                others = [(each["code"], span(each)[0]) for each in found if each["code"] != "syntax"]
                self.assertEqual(others, [("shape", 0), ("name", broken.count("\n") + 3)])
                self.assertEqual(len(found), 4)

    def test_a_saved_import_is_checked_again(self) -> None:
        self.open(MODEL)
        self.library.write_text("mode systems\nfn twice(x: Any) -> I64 = true\n")
        [found] = self.diagnostics_after("didSave", {"uri": self.library.as_uri()})
        self.assertEqual(span(found), (0, 0, 22))
        self.assertEqual(found["relatedInformation"][-1]["location"]["uri"], self.library.as_uri())

    def test_formatting(self) -> None:
        self.open("let a=1\nlet b=2")
        [edit] = self.ask("formatting")
        self.assertEqual(edit["newText"], "let a = 1\nlet b = 2\n")
        self.assertEqual(edit["range"]["end"], {"line": 1, "character": 7})
        self.open("let a=")
        self.assertIsNone(self.ask("formatting"))

    def test_hover(self) -> None:
        self.open(MODEL)
        self.assertEqual(self.hover("let h|idden"), "hidden: [2] m")
        self.assertEqual(self.hover("p.|w @"), "p.w: [2, 3]")
        self.assertEqual(self.hover("predict(|x)"), "x: [3]")
        self.assertEqual(self.hover("lib.tw|ice"), "fn twice(x)\n\nDoubles it.")
        self.assertIsNone(self.ask_at("hover", "|unit m"))
        self.open(SHAPES)
        self.assertEqual(self.hover("at.|x"), "at.x: F64")
        self.assertEqual(self.hover("|Dot(at)"), "Shape.Dot(Point)")

    def test_definition(self) -> None:
        self.open(MODEL)
        found = self.ask_at("definition", "lib.tw|ice")
        self.assertEqual((found["uri"], span(found)), (self.library.as_uri(), (1, 3, 8)))
        found = self.ask_at("definition", "twice(hid|den")
        self.assertEqual((found["uri"], span(found)), (self.uri, (6, 6, 12)))
        found = self.ask_at("definition", "text.t|rim")
        line, start, end = span(found)
        self.assertEqual(Path(unquote(found["uri"][len("file://") :])).read_text().split("\n")[line][start:end], "trim")
        self.open(SHAPES)
        self.assertEqual(span(self.ask_at("definition", "origin.|x")), (1, 15, 16))
        self.assertEqual(span(self.ask_at("definition", "shape: S|hape")), (2, 5, 10))

    def test_completion_in_a_broken_line(self) -> None:
        self.open(MODEL.replace("lib.twice(hidden)", "f(lib., p., hi"))
        self.assertEqual(self.labels("f(lib.|"), ["twice"])
        self.assertEqual(self.labels(", p.|"), ["w", "b"])
        self.assertLessEqual({"hidden", "x", "predict", "zeros", "while"}, set(self.labels(", hi|")))
        self.assertNotIn("hidden", self.labels("print(|predict"))
        self.open(SHAPES.replace("= 3", "= origin.) + Shape."))
        self.assertEqual(self.labels("= origin.|"), ["x", "y"])
        self.assertEqual(self.labels("+ Shape.|"), ["Dot", "Empty"])

    def test_symbols(self) -> None:
        self.open(SHAPES)
        found = [(each["name"], [child["name"] for child in each["children"]]) for each in self.ask("documentSymbol")]
        self.assertEqual(found, [("Point", ["x", "y"]), ("Shape", ["Dot", "Empty"]), ("left", [])])

    def test_inlay_hints(self) -> None:
        lines = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
        for text, expected in [
            (MODEL, [(4, 5, ": { w: [2, 3], b: scalar }"), (6, 12, ": [2] m")]),
            (SHAPES, [(4, 11, ": I64")]),
        ]:
            self.open(text)
            hints = self.ask("inlayHint", range=lines)
            self.assertEqual([(*each["position"].values(), each["label"]) for each in hints], expected)

    def test_every_request_at_every_place_of_every_prefix(self) -> None:
        for text in [MODEL, SHAPES]:
            for end in range(0, len(text), 3):
                self.open(text[:end])
                lines = text[:end].split("\n")
                place = {"line": len(lines) - 1, "character": len(lines[-1])}
                for method in ["hover", "definition", "completion", "documentSymbol", "inlayHint", "formatting"]:
                    self.ask(method, position=place, range={"start": {}, "end": place})


if __name__ == "__main__":
    unittest.main()

"""Tries `twill build`, `asm`, `verify` and `bootstrap` as their users do.

usage: module_commands.py TWILL
"""

import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, run_checks

PROGRAM = 'import "lib/greeting.tw"\nimport "std/hash" as hash\nprint(greeting, hash.hex_byte(171), args())\n'
OUTPUT = "hello ab [twill, word]\n"


def twill(folder: Path, command: str, status: int = 0, library: str = "") -> str:
    """What the command prints on both streams. It must end with `status`."""
    words = [str(Path(sys.argv[1]).resolve()), *command.split()]
    environment = os.environ | {"TWILL_STD": library}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"`{command}` ended with {done.returncode}: {done.stderr}"
    return done.stdout + done.stderr


def built(folder: Path) -> bytes:
    (folder / "lib").mkdir(parents=True)
    (folder / "lib/greeting.tw").write_text('let greeting = "hello"\n')
    (folder / "app.tw").write_text(PROGRAM)
    twill(folder, "build app.tw -o app.twm")
    return (folder / "app.twm").read_bytes()


def a_module_needs_no_sources(folder: Path) -> None:
    (folder / "alone.twm").write_bytes(built(folder / "sources"))
    shutil.rmtree(folder / "sources")
    assert twill(folder, "run alone.twm word") == OUTPUT
    assert twill(folder, "verify alone.twm") == "alone.twm: ok\n"


def the_bytes_do_not_depend_on_the_folder(folder: Path) -> None:
    expected = built(folder / "one")
    assert built(folder / "another/deeper") == expected
    twill(folder, "build one/app.tw -o outside.twm")
    assert (folder / "outside.twm").read_bytes() == expected


def the_text_form_gives_the_same_bytes(folder: Path) -> None:
    expected = built(folder)
    text = twill(folder, "build app.tw --emit=ir")
    (folder / "app.twir").write_text(text)
    twill(folder, "asm app.twir -o again.twm")
    assert (folder / "again.twm").read_bytes() == expected

    (folder / "app.twir").write_text(text.replace("\nunit\n", "\nunit\n  nonsense\n", 1))
    assert twill(folder, "asm app.twir -o again.twm", 1).startswith("app.twir:4:3: syntax error")


def a_bad_module_is_refused_with_the_cause(folder: Path) -> None:
    sound = built(folder)
    faults = {"not a twill module": b"", "checksum": sound[:-40], "ABI version 99": sound[:8] + b"c" + sound[9:]}
    for cause, content in faults.items():
        (folder / "bad.twm").write_bytes(content)
        assert cause in twill(folder, "run bad.twm", 1)
        assert cause in twill(folder, "verify bad.twm app.twm", 1)


def a_failed_build_replaces_nothing(folder: Path) -> None:
    before = built(folder)
    twill(folder, "build app.tw -o ./app.tw", 2)
    assert (folder / "app.tw").read_text() == PROGRAM
    (folder / "app.tw").write_text("print(missing)")
    assert "app.tw:1:7" in twill(folder, "build app.tw -o app.twm", 1)
    assert (folder / "app.twm").read_bytes() == before


def a_changed_front_end_can_be_used_at_once(folder: Path) -> None:
    lexer = shutil.copytree(ROOT / "std", folder / "std") / "compiler/lex/spellings.tw"
    lexer.write_text(lexer.read_text().replace('kinds["let"] =', 'kinds["soit"] = LetToken; kinds["let"] ='))
    hashes = [line.split()[0] for line in twill(folder, "bootstrap -o next.twm", library="std").splitlines()]
    assert hashes[1] == hashes[2] and len(hashes[1]) == 64
    (folder / "new.tw").write_text("soit x = 2\nprint(x)")
    assert twill(folder, "run next.twm run new.tw") == "2\n"
    twill(folder, "run new.tw", 1)


def fault_in(scenario: Callable[[Path], None]) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            scenario(Path(folder))
        except AssertionError:
            return traceback.format_exc()
    return None


if __name__ == "__main__":
    scenarios = [
        a_module_needs_no_sources,
        the_bytes_do_not_depend_on_the_folder,
        the_text_form_gives_the_same_bytes,
        a_bad_module_is_refused_with_the_cause,
        a_failed_build_replaces_nothing,
        a_changed_front_end_can_be_used_at_once,
    ]
    sys.exit(run_checks(fault_in, scenarios))

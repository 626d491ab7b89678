"""Each header compiles with nothing included before it.

usage: headers_alone.py BUILD_FOLDER
"""

import json
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import files, run_checks


def compiler_command(build: Path) -> list[str]:
    """The command that compiles the driver, up to the options that name its files."""
    commands = json.loads((build / "compile_commands.json").read_text())
    words = shlex.split(next(each["command"] for each in commands if each["output"].startswith("twill.p/")))
    command = [word for word in words[: words.index("-MD")] if word != "ccache"]
    # native_tier.ipp, the one way into vm/jit/, turns this warning off around it.
    return [*command, "-Wno-invalid-offsetof"]


def compile_fault(command: list[str], build: Path, header: Path) -> str | None:
    done = subprocess.run(
        [*command, "-fsyntax-only", "-xc++", "-"],
        input=f'#include "{header}"',
        cwd=build,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.stderr[:2000] if done.returncode != 0 else None


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sys.exit(run_checks(partial(compile_fault, compiler_command(folder), folder), files("*.hpp", folders=["include"])))

"""What the tests of the tools share. Each is run as `python3 NAME_test.py`, with the binary's path in TWILL."""

import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TWILL = str(Path(os.environ.get("TWILL", ROOT / "build/twill")).resolve())
PATIENCE = 60


def hear_interrupts() -> None:
    """A test that is started in the background inherits deafness to Ctrl-C, and would pass it on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class ScratchTest(unittest.TestCase):
    """A test with a folder of its own, which is both the working directory and the home."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.environment = {"HOME": str(self.folder), "PATH": os.defpath, "LC_ALL": "C.UTF-8"}

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def run_command(
        self, *words: str | Path, stdin: str = "", folder: str = ".", status: int | None = 0
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command, which must end with `status` unless that is None."""
        done = subprocess.run(
            words,
            cwd=self.folder / folder,
            env=self.environment,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def twill(
        self, *words: str | Path, stdin: str = "", folder: str = ".", status: int | None = 0
    ) -> subprocess.CompletedProcess[str]:
        return self.run_command(TWILL, *words, stdin=stdin, folder=folder, status=status)

    def start(self, *words: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [TWILL, *words],
            cwd=self.folder,
            env=self.environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            preexec_fn=hear_interrupts,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

"""`twill pkg`, against repositories in the scratch folder."""

import hashlib
import shutil
import unittest
from pathlib import Path

from scratch import ScratchTest


def snapshot(folder: Path) -> dict[str, bytes | None]:
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def tree_hash(folder: Path) -> str:
    files = sorted((name, content) for name, content in snapshot(folder).items() if content is not None)
    message = b"".join(f"{len(name)} {name} {len(content)}\n".encode() + content for name, content in files)
    return "sha256:" + hashlib.sha256(f"spool-tree-v1\n{len(files)}\n".encode() + message).hexdigest()


class Packages(ScratchTest):
    def setUp(self) -> None:
        super().setUp()
        self.project = self.folder / "demo"
        self.project.mkdir()
        self.pkg("init")
        for version in ["0.9.0", "v1.2.0", "1.10.0", "2.0.0"]:
            self.release("base", version)

    def git(self, name: str, *words: str, stdin: str = "") -> str:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return self.run_command("git", *identity, *words, folder=name, stdin=stdin).stdout.strip()

    def release(self, name: str, tag: str, **dependencies: str) -> None:
        version = tag.removeprefix("v")
        lines = [
            f'{other} = {{ version = "{wanted}", git = "../{other}" }}\n' for other, wanted in dependencies.items()
        ]
        self.write(f"{name}/spool.toml", f'name = "{name}"\nversion = "{version}"\n[dependencies]\n' + "".join(lines))
        imports = "".join(f'import "../../{other}/src/lib.tw" as {other}\n' for other in dependencies)
        self.write(f"{name}/src/lib.tw", f'{imports}print("{name} {version}")\n')
        self.git(name, "init", "-q")
        self.git(name, "add", ".")
        self.git(name, "commit", "-q", "-m", tag)
        self.git(name, "tag", tag)

    def pkg(self, *words: str) -> str:
        return self.twill("pkg", *words, folder="demo").stdout

    def refusal(self, *words: str) -> str:
        before = snapshot(self.folder)
        errors = self.twill("pkg", *words, folder="demo", status=1).stderr
        self.assertEqual(snapshot(self.folder), before)
        return errors

    def loaded(self, name: str) -> str:
        self.write("demo/main.tw", f'import "twill_modules/{name}/src/lib.tw"\n')
        return self.twill("demo/main.tw").stdout

    def edit(self, name: str, old: str, new: str) -> None:
        self.write(name, (self.folder / name).read_text().replace(old, new))

    def test_add_writes_the_manifest_and_the_lock(self) -> None:
        self.pkg("add", "base", "../base")
        self.assertEqual(
            (self.project / "spool.toml").read_text(),
            'name = "demo"\nversion = "0.1.0"\n\n[dependencies]\nbase = { version = "^2.0.0", git = "../base" }\n',
        )
        self.assertEqual(
            (self.project / "spool.lock").read_text(),
            'version = 1\n\n[[package]]\nname = "base"\nversion = "2.0.0"\ngit = "../base"\n'
            f'commit = "{self.git("base", "rev-parse", "HEAD")}"\n'
            f'hash = "{tree_hash(self.project / "twill_modules/base")}"\n',
        )
        self.assertIn("already", self.refusal("init"))

    def test_constraints(self) -> None:
        self.release("base", "0.9.3")
        self.release("base", "0.10.0")
        for constraint, version in [("*", "2.0.0"), ("^1.0.0", "1.10.0"), ("1.2.0", "1.2.0"), ("^0.9.0", "0.9.3")]:
            self.pkg("add", "base", "../base", constraint)
            self.assertEqual(self.loaded("base"), f"base {version}\n")

    def test_an_indirect_constraint_lowers_a_choice(self) -> None:
        self.release("stats", "1.0.0", base="^1.2.0")
        self.pkg("add", "base", "../base", "*")
        self.pkg("add", "stats", "../stats")
        self.assertEqual(self.loaded("stats"), "base 1.10.0\nstats 1.0.0\n")

    def test_a_conflict_names_both_constraints(self) -> None:
        self.release("stats", "1.0.0", base="^1.2.0")
        self.pkg("add", "base", "../base")
        self.assertIn("demo wants ^2.0.0\n  stats 1.0.0 wants ^1.2.0", self.refusal("add", "stats", "../stats"))

    def test_the_lock_holds_until_an_update(self) -> None:
        self.pkg("add", "base", "../base")
        self.release("base", "2.1.0")
        self.git("base", "tag", "--force", "2.0.0")
        shutil.rmtree(self.project / "twill_modules")
        self.pkg("install", "--locked")
        self.assertEqual(self.loaded("base"), "base 2.0.0\n")
        self.refusal("install", "--update", "--locked")
        self.pkg("install", "--update")
        self.assertEqual(self.loaded("base"), "base 2.1.0\n")

    def test_install_restores_a_changed_copy_and_otherwise_fetches_nothing(self) -> None:
        self.pkg("add", "base", "../base")
        self.write("demo/twill_modules/base/src/lib.tw", "print(0)")
        self.assertIn("installed base 2.0.0", self.pkg("install"))
        self.assertEqual(self.loaded("base"), "base 2.0.0\n")
        shutil.rmtree(self.folder / "base")
        self.assertNotIn("installed", self.pkg("install"))

    def test_only_locked_packages_are_removed(self) -> None:
        self.pkg("add", "base", "../base")
        self.write("demo/twill_modules/own/a.tw", "")
        self.edit("demo/spool.toml", "base =", "# base =")
        self.pkg("install")
        self.assertEqual(list(snapshot(self.project / "twill_modules")), ["own", "own/a.tw"])

    def test_a_hash_mismatch_is_refused(self) -> None:
        self.pkg("add", "base", "../base")
        self.edit("demo/spool.lock", "sha256:", "sha256:0")
        self.assertIn("hash mismatch for base 2.0.0", self.refusal("install"))

    def test_nothing_leaves_the_folder(self) -> None:
        self.assertIn("name must be", self.refusal("add", "../up", "../base"))
        self.assertIn("is not the URL", self.refusal("add", "--", "base", "--help"))
        (self.folder / "base/link").symlink_to("..")
        self.release("base", "3.0.0")
        self.assertIn('"link"', self.refusal("add", "base", "../base"))
        tree = self.git("base", "mktree", stdin=f"040000 tree {self.git('base', 'rev-parse', 'HEAD:src')}\t..\n")
        self.git("base", "tag", "4.0.0", self.git("base", "commit-tree", "-m", "up", tree))
        self.assertIn('"../lib.tw"', self.refusal("add", "base", "../base"))

    def test_a_failure_midway_is_undone(self) -> None:
        self.pkg("add", "base", "../base")
        self.release("stats", "1.0.0")
        shutil.rmtree(self.project / "twill_modules/base")
        (self.project / "twill_modules/stats").symlink_to("absent")  # A folder cannot be renamed over this.
        self.assertIn("rename", self.refusal("add", "stats", "../stats"))
        self.assertIn("cannot fetch ../absent", self.refusal("add", "other", "../absent"))

    def test_mistakes_in_the_manifest_are_placed(self) -> None:
        for text, message in [
            ('colour = "red"', '3: unknown key "colour"'),
            ("[tools]", "3: unknown table [tools]"),
            ('entry = "../a.tw"', "3: `entry` must be"),
            ('entry = "a\\b.tw"', "3: a backslash"),
            ('name = "again"', '3: "name" is given twice'),
            ('[dependencies]\na = { version = "1.0.0" }', "4: `git` is missing"),
            ("[dependencies]\na = { version = '~1', git = 'x' }", "4: `version` must be"),
            ('[dependencies]\n"../a" = { version = "*", git = "x" }', "4: a package's name"),
        ]:
            self.write("demo/spool.toml", f"name = 'demo'  # comment\nversion = \"0.1.0\"\n{text}\n")
            self.assertIn(f"spool.toml:{message}", self.refusal("install"))


if __name__ == "__main__":
    unittest.main()

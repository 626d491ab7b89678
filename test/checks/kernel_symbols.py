"""Check that each instruction set's objects export only their tables: kernel_symbols.py NM OBJECT..."""

import subprocess
import sys


def faults(nm: str, path: str) -> list[str]:
    listing = subprocess.run([nm, "--demangle", "--defined-only", path], check=True, capture_output=True, text=True)
    symbols = [line.split(maxsplit=2)[1:] for line in listing.stdout.splitlines()]
    exported = [name for kind, name in symbols if kind.isupper() or kind == "u"]
    tables = [name for name in exported if name.startswith("twill::kernels::Compiled<") and name.endswith("::table")]
    found = [f"exports {name}" for name in exported if name not in tables]
    found += [f"has a private copy of the variable {name}" for kind, name in symbols if kind == "b"]
    found += [f"runs {name} at start-up" for _, name in symbols if name.startswith("_GLOBAL__sub_I")]
    return found if tables else [*found, "exports no table"]


def main() -> int:
    nm, *objects = sys.argv[1:]
    found = [f"{path}: {fault}" for path in objects for fault in faults(nm, path)]
    print(*found, f"{len(objects)} objects, {len(found)} faults", sep="\n")
    return 1 if found or not objects else 0


if __name__ == "__main__":
    sys.exit(main())

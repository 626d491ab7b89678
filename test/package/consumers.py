"""Builds and runs a program that uses twill, outside the checkout, in one of the ways that users do.

usage: consumers.py WAY BUILD_FOLDER
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SKIPPED = 77
COMPILER = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++20"]


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_loudly(*words: str | Path) -> None:
    subprocess.run(words, check=True)


def install(build: Path) -> Path:
    """Installs under the working directory, and gives the prefix."""
    run_loudly("meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", Path.cwd() / "installed")
    binary = next(Path.cwd().glob("installed/**/bin/twill"))
    run_loudly(binary, "version")
    return binary.parents[1]


def package_flags(build: Path, package: str) -> list[str]:
    prefix = install(build)
    os.environ["PKG_CONFIG_PATH"] = str(next(prefix.rglob("twill.pc")).parent)
    return shlex.split(run("pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", package))


def require_git() -> None:
    if not (ROOT / ".git").exists():
        print("this needs a git checkout")
        sys.exit(SKIPPED)


def pkg_config(build: Path) -> None:
    run_loudly(*COMPILER, "-O2", "main.cpp", "-o", "consumer", *package_flags(build, "twill"))
    run_loudly("./consumer")


def header_only(build: Path) -> None:
    flags = package_flags(build, "twill-headers")
    run_loudly(*COMPILER, "main.cpp", "second_unit.cpp", "-o", "consumer", *flags)
    run_loudly("./consumer")
    run_loudly(*COMPILER, ROOT / "examples/embed/gradients.cpp", "-o", "gradients", *flags)
    run_loudly("./gradients")


def cmake(build: Path) -> None:
    run_loudly("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={install(build)}")
    run_loudly("cmake", "--build", "build")
    run_loudly("build/consumer")


def subproject(_: Path) -> None:
    require_git()
    Path("subprojects").mkdir()
    wrap = f"[wrap-git]\nurl = {ROOT.as_uri()}\nrevision = head\n\n[provide]\ndependency_names = twill\n"
    Path("subprojects/twill.wrap").write_text(wrap)
    run_loudly("meson", "setup", "build", "--force-fallback-for=twill", "-Dtwill:isas=sse2", "--buildtype=plain")
    run_loudly("ninja", "-C", "build", "consumer")
    run_loudly("build/consumer")


def dist(build: Path) -> None:
    require_git()
    run_loudly("meson", "setup", "packing", ROOT)
    run_loudly("meson", "dist", "-C", "packing", "--no-tests", "--allow-dirty", "--formats=gztar")
    shutil.unpack_archive(next(Path("packing/meson-dist").glob("*.tar.gz")), "unpacked")
    os.chdir(next(Path("unpacked").iterdir()))
    # With the same options in the same place, ccache has every object already.
    options = {each["name"]: each["value"] for each in json.loads(run("meson", "introspect", "--buildoptions", build))}
    run_loudly("meson", "setup", "build", f"-Disas={options['isas']}", f"-Dwerror={options['werror']}")
    run_loudly("ninja", "-C", "build", "twill")
    Path("sum.tw").write_text("print(sum([1, 2, 3]))")
    if run("build/twill", "run", "sum.tw") != "6\n":
        sys.exit("the twill that was built from the archive gives a wrong sum")


def main() -> None:
    ways = {way.__name__: way for way in (pkg_config, header_only, cmake, subproject, dist)}
    build = Path(sys.argv[2]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(HERE / "consumer", scratch, dirs_exist_ok=True)
        os.chdir(scratch)
        ways[sys.argv[1]](build)


if __name__ == "__main__":
    main()

"""Each folder of include/twill includes only itself and those before it."""

import re
import sys
from pathlib import Path

from harness import ROOT, files, run_checks

LAYERS = ["support", "kernels", "tensor", "value", "autodiff", "formats", "module", "vm", "builtins", "embed"]
INCLUDE = re.compile(r'^#include [<"]twill/(\w+)/.*', re.M)


def inclusion_from_below(header: Path) -> str | None:
    layer, *rest = header.relative_to(ROOT / "include/twill").parts
    if rest and layer not in LAYERS:
        return f"{layer} is not among the layers"
    allowed = LAYERS[: LAYERS.index(layer) + 1] if rest else LAYERS
    return next((line[0] for line in INCLUDE.finditer(header.read_text()) if line[1] not in allowed), None)


if __name__ == "__main__":
    sys.exit(run_checks(inclusion_from_below, files("*.hpp", "*.ipp", folders=["include"])))

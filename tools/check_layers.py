"""Checks that each layer of src/ includes only the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"
LAYERS = re.findall(r"^tarn_layer\(([\w/]+)", (SOURCE / "CMakeLists.txt").read_text(), re.MULTILINE)
FORMATS = ("format/iceberg", "format/delta")
OPEN_TO_FRONTENDS = ("base", "encoding/pgwire", "frontend/server", "frontend/monitor")


def layer_of(path: str) -> str | None:
    """The innermost layer that holds `path`, which is relative to src/."""
    return max((layer for layer in LAYERS if path.startswith(f"{layer}/")), key=len, default=None)


def violation(layer: str, header: str) -> str | None:
    """Why `layer` may not include `header`, or None if it may."""
    if header.startswith("duckdb") and LAYERS.index(layer) < LAYERS.index("engine/duck"):
        return "DuckDB's headers may be included only from engine/duck/ upwards"
    if re.match(r"connector/\w+/", header) and not layer.startswith("connector"):
        return "a source database is reached through connector/database.h"
    used = layer_of(header)
    if used is None or used == layer:
        return None
    if LAYERS.index(used) > LAYERS.index(layer):
        return f"{used}/ lies above {layer}/"
    if used in FORMATS and (layer != "catalog" or header != f"{used}/{Path(used).name}.h"):
        return "a format is reached through format/table/, and only catalog/ opens one"
    if layer.startswith("frontend/") and used not in OPEN_TO_FRONTENDS:
        return "a frontend uses only the public API"
    return None


def violations() -> Iterator[str]:
    for path in sorted([*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cc")]):
        name = path.relative_to(SOURCE).as_posix()
        layer = layer_of(name)
        if layer is None:
            if name != "frontend/main.cc":
                yield f"src/{name} is in no layer of src/CMakeLists.txt"
            continue
        for header in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
            if reason := violation(layer, header):
                yield f"src/{name} includes {header}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)

"""Gives an installed Tarn its own copies of the libraries that it was built with.

The copies get names of their own. Otherwise a process that had already loaded an older
libstdc++, OpenSSL or SQLite would hand Tarn that one.

Usage: bundle.py BUILT_PROGRAM BUILT_LIBRARY PREFIX BUILT_MODULE...
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every Linux has these, and a process must have only one of each.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|resolv|rt|util))\.so")
TOOLS = Path(sys.prefix, "bin")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_carried(name: str) -> bool:
    return not SYSTEM.match(name) and not name.startswith("libtarn.")


def own_name(name: str) -> str:
    return name.replace(".so", "-tarn.so", 1)


def libraries_of(binary: Path) -> dict[str, Path]:
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", run("ldd", binary), re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found if is_carried(name)}


def relink(binary: Path, search_path: str) -> None:
    """Makes `binary` use the bundled libraries, and look for them only in `search_path`."""
    patchelf = TOOLS / "patchelf"
    for name in filter(is_carried, run(patchelf, "--print-needed", binary).split()):
        run(patchelf, "--replace-needed", name, own_name(name), binary)
    run(patchelf, "--set-rpath", search_path, binary)


def copy_licences(libraries: set[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for library in libraries:
        if (beside := library.with_name("LICENSE")).exists():
            shutil.copy(beside, folder / library.stem)
    for record in Path(sys.prefix, "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if libraries.isdisjoint(Path(sys.prefix, file) for file in package["files"]):
            continue
        texts = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
        heading = f"{package['name']} {package['version']}: {package['license']}\n".encode()
        parts = [heading, *(text.read_bytes() for text in sorted(texts) if text.is_file())]
        (folder / package["name"]).write_bytes(b"\n".join(parts))


def bundle(program: Path, library: Path, prefix: Path, *modules: Path) -> None:
    libraries: dict[str, Path] = {}
    for binary in (program, library, *modules):
        libraries |= libraries_of(binary)
    folder = prefix / "lib" / "tarn"
    folder.mkdir(exist_ok=True)
    for name, source in libraries.items():
        copy = folder / own_name(name)
        copy.unlink(missing_ok=True)  # a running program keeps the old one
        run(TOOLS / "strip", "--strip-unneeded", "-o", copy, source)
        run(TOOLS / "patchelf", "--set-soname", copy.name, copy)
        relink(copy, "$ORIGIN")
    # Copy from the build again, since CMake does not reinstall a file that an earlier run relinked.
    for built, place, search_path in [
        (program, "bin", "$ORIGIN/../lib:$ORIGIN/../lib/tarn"),
        (library, "lib", "$ORIGIN/tarn"),
        *((module, "lib/tarn", "$ORIGIN") for module in modules),
    ]:
        (prefix / place / built.name).unlink(missing_ok=True)
        relink(Path(shutil.copy(built, prefix / place)), search_path)
    copy_licences(set(libraries.values()), prefix / "share" / "tarn" / "licences")


if __name__ == "__main__":
    bundle(*map(Path, sys.argv[1:]))

"""Makes the archive and the wheel.

Usage: python -m tools.package BUILD FOLDER
"""

import platform
import shutil
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from tools.bundle import relink, run

ROOT = Path(__file__).parent.parent
# The oldest supported glibc is the one in the compiler's sysroot.
WHEEL_TAG = f"cp312-abi3-manylinux_2_34_{platform.machine()}"


def write_metadata(folder: Path, version: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    files = {
        "METADATA": [
            "Metadata-Version: 2.4",
            f"Name: {project['name']}",
            f"Version: {version}",
            f"Summary: {project['description']}",
            f"License-Expression: {project['license']}",
            f"Requires-Python: {project['requires-python']}",
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: false", f"Tag: {WHEEL_TAG}"],
        "entry_points.txt": [
            "[console_scripts]",
            *(f"{name} = {function}" for name, function in project["scripts"].items()),
        ],
    }
    folder.mkdir()
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")


def make_wheel(build: Path, installed: Path, version: str, folder: Path) -> None:
    contents = installed.with_name("wheel")
    package = contents / "tarn"
    shutil.copytree(
        build / "python" / "tarn", package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A wheel holds no links, so the library goes in under the one name that is loaded.
    unwanted = shutil.ignore_patterns("include", "cmake", "libtarn.so")
    shutil.copytree(installed, package, ignore=unwanted, dirs_exist_ok=True)
    relink(package / "_native.abi3.so", "$ORIGIN/lib:$ORIGIN/lib/tarn")
    write_metadata(contents / f"tarn-{version}.dist-info", version)
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, contents)


def main(build: Path, folder: Path) -> None:
    version = run(build / "tarn", "--version").split()[1]
    name = f"tarn-{version}-linux-{platform.machine()}"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        installed = Path(scratch, name)
        run("cmake", "--install", build, "--prefix", installed)
        with tarfile.open(folder / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
            archive.add(installed, name)
        make_wheel(build, installed, version, folder)
    print(*sorted(folder.iterdir()), sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

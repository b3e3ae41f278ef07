"""Tests the output of `make package` and `make install`, away from the checkout's environment."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BARE = {"PATH": "/usr/bin:/bin"}


def run(*command, cwd=None, env=BARE):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout


def outside():
    """The caller's environment, which names its package mirrors, minus the project's settings."""
    kept = [p for p in os.environ["PATH"].split(os.pathsep) if not Path(p).is_relative_to(ROOT)]
    others = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("PYTHON", "MAKE", "TARN", "JAVA_HOME"))
    }
    return {**others, "PATH": os.pathsep.join(kept)}


def check_demo(program, folder):
    demo = shutil.copytree(ROOT / "examples" / "customers", folder / "demo")
    run(demo / "run.sh", folder / "work", env={**BARE, "TARN": str(program)})
    equal = "SELECT count(*) FROM customers JOIN mirror USING (id, name)"
    assert run(program, "--format", "csv", "-c", equal, cwd=folder / "work").split()[1] == "4"


def check_self_contained(binaries, prefix):
    for binary in binaries:
        assert str(ROOT) not in run("ldd", binary)
        assert f"{prefix}/" in run("ldd", binary)


def check_installed_by_pip(source, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", source, env=outside())
    check_demo(folder / "venv/bin/tarn", folder)
    [package] = folder.glob("venv/lib/*/site-packages/tarn")
    check_self_contained([package / "bin/tarn", package / "_native.abi3.so"], package)
    assert {"py.typed", "_native.pyi"} <= {path.name for path in package.iterdir()}
    # The script first loads the system's older C++ runtime, as PyArrow would.
    script = """if 1:
        import ctypes, glob, sqlite3, ssl
        [ctypes.CDLL(path) for path in glob.glob('/usr/lib/*/libstdc++.so.6')]
        import tarn
        lake = tarn.connect()
        reports = lake.pipeline('pipeline.sql').run(full_refresh=['by_tier'])
        total = lake.sql('SELECT sum(customers) FROM by_tier').fetchall()
        print(reports[-1].outcome, total)"""
    assert run(folder / "venv/bin/python", "-c", script, cwd=folder / "work") == "done [(4,)]\n"


@pytest.fixture(scope="module")
def packages():
    run("make", "package", cwd=ROOT, env=outside())
    version = run(os.environ["TARN"], "--version").split()[1]
    return {path.suffix: path for path in ROOT.glob(f"build/packages/tarn-{version}-*")}


def test_the_demo_runs_from_the_archive(packages, minio, one_shop, tmp_path):
    with tarfile.open(packages[".gz"]) as archive:
        archive.extractall(tmp_path, filter="data")
    prefix = next(tmp_path.glob("tarn-*")).rename(tmp_path / "moved here")
    check_demo(prefix / "bin/tarn", tmp_path)
    names = ("transport", "libpq", "crypto", "rdkafka")
    modules = [prefix / f"lib/tarn/libtarn_{name}.so" for name in names]
    check_self_contained([prefix / "bin/tarn", prefix / "lib/libtarn.so", *modules], prefix)
    replicate = ["replicate", one_shop.uri, "--check"]
    one_shop.source("CREATE TABLE t (id int PRIMARY KEY)")
    assert "public.t" in run(prefix / "bin/tarn", *replicate, cwd=tmp_path, env=BARE)
    copy = "COPY (SELECT 1 AS id) TO 's3://lake/archive/a.csv'"
    run(prefix / "bin/tarn", "-c", copy, cwd=tmp_path, env=BARE | minio.environment())
    assert minio.objects("archive/") == {"archive/a.csv": b"id\n1\n"}
    assert {"libduckdb", "openssl", "hdf5"} <= {
        p.name for p in prefix.glob("share/tarn/licences/*")
    }


def test_the_demo_runs_from_the_wheel(packages, tmp_path):
    check_installed_by_pip(packages[".whl"], tmp_path)


@pytest.mark.soak  # It builds everything again.
def test_the_demo_runs_after_pip_install_from_git(tmp_path):
    check_installed_by_pip(f"git+file://{ROOT}", tmp_path)


def test_a_program_builds_against_the_installed_package(tmp_path):
    run("make", "install", f"PREFIX={tmp_path}/prefix", cwd=ROOT, env=outside())
    source = shutil.copytree(ROOT / "examples" / "cpp", tmp_path / "greet")
    # Use the machine's build tools, or the project's if the machine has none.
    tools = {"PATH": f"{BARE['PATH']}:{ROOT}/.env/bin"}
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", cwd=source, env=tools)
    run("cmake", "--build", "build", cwd=source, env=tools)
    assert run(source / "build/greet", cwd=source) == "Hello, Grace\nThere was an error: 42P01\n"

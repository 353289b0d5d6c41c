"""Builds zeromcp for each target, and puts that one binary into every kind of package."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
NAME: str = CRATE["name"]
VERSION: str = CRATE["version"]


@dataclass(frozen=True)
class Platform:
    """A system and a processor, as Node names them."""

    os: str
    cpu: str

    @property
    def npm_name(self) -> str:
        return f"{NAME}-{self.os}-{self.cpu}"

    @property
    def program(self) -> str:
        return "zeromcp.exe" if self.os == "win32" else "zeromcp"


PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64"),
    "x86_64-apple-darwin": Platform("darwin", "x64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64"),
    "x86_64-pc-windows-gnu": Platform("win32", "x64"),
}


def build_wheel(target: str, profile: str, scratch: Path) -> Path:
    """This is the only step that compiles."""
    command = [sys.executable, "-m", "maturin", "build", "--locked", "--quiet"]
    command += ["--target", target, "--profile", profile, "--out", str(scratch)]
    environment = dict(os.environ)
    if PLATFORMS[target].os == "linux":
        # Zig links against glibc 2.17, whichever version this machine has.
        command += ["--zig", "--compatibility", "manylinux2014"]
        environment["CARGO_ZIGBUILD_PYTHON_PATH"] = sys.executable
    elif PLATFORMS[target].os == "darwin":
        environment["MACOSX_DEPLOYMENT_TARGET"] = "11.0"
    elif target.endswith("msvc"):
        # Otherwise the binary needs Visual C++'s runtime, which Windows does not come with.
        environment["CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS"] = (
            "-Ctarget-feature=+crt-static"
        )
    subprocess.run(command, cwd=HERE, env=environment, check=True)
    [wheel] = scratch.glob("*.whl")
    return wheel


def take_binary(wheel: Path, binary: Path) -> None:
    with zipfile.ZipFile(wheel) as files:
        [script] = (name for name in files.namelist() if name.endswith(f"/scripts/{binary.name}"))
        binary.write_bytes(files.read(script))
    binary.chmod(0o755)


def pack_archive(target: str, binary: Path, out: Path) -> None:
    """The name and the layout are those that Cargo.toml tells `cargo binstall`."""
    files = [binary, ROOT / "LICENSE", ROOT / "README.md"]
    if PLATFORMS[target].os == "win32":
        archive = out / f"{NAME}-{target}.zip"
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
            for file in files:
                packed.write(file, file.name)
    else:
        archive = out / f"{NAME}-{target}.tar.gz"
        with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
            for file in files:
                tar.add(file, file.name, filter=owned_by_root)
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{checksum}  {archive.name}\n".encode())


def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Whoever unpacks it as root must not hand the binary to the builder's user id."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member


def pack_npm(fields: dict[str, object], files: list[Path], out: Path) -> None:
    manifest = {
        "version": VERSION,
        "description": CRATE["description"],
        "license": CRATE["license"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text(json.dumps(fields | manifest, indent=2) + "\n")
        for file in [*files, ROOT / "LICENSE"]:
            shutil.copy(file, folder)
        npm = shutil.which("npm") or sys.exit("npm is needed, and is not on the PATH")
        command = [npm, "pack", "--loglevel", "error", "--pack-destination", str(out)]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def pack_npm_binary(platform: Platform, binary: Path, out: Path) -> None:
    fields: dict[str, object] = {
        "name": platform.npm_name,
        "os": [platform.os],
        "cpu": [platform.cpu],
        # Yarn would otherwise keep the binary in a zip file, where it cannot be run.
        "preferUnplugged": True,
    }
    if platform.os == "linux":
        fields["libc"] = ["glibc"]
    pack_npm(fields, [binary], out)


def pack_npm_launcher(out: Path) -> None:
    fields: dict[str, object] = {
        "name": NAME,
        "keywords": CRATE["keywords"],
        "bin": {"zeromcp": "launcher.mjs"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {platform.npm_name: VERSION for platform in PLATFORMS.values()},
    }
    pack_npm(fields, [HERE / "npm/launcher.mjs", ROOT / "README.md"], out)


def lay_out_container(platform: Platform, binary: Path, out: Path) -> None:
    """Makes `container` a folder that `docker build` can be given."""
    folder = out / "container" / {"x64": "amd64", "arm64": "arm64"}[platform.cpu]
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(binary, folder)
    shutil.copy(HERE / "Dockerfile", folder.parent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=PLATFORMS, metavar="TARGET")
    parser.add_argument("--profile", default="dist", help="the Cargo profile (default: dist)")
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages")
    parser.add_argument("--tag", help="a release's tag, which must name the crate's version")
    options = parser.parse_args()
    if options.tag not in (None, f"v{VERSION}"):
        parser.error(f"the tag is {options.tag}, but Cargo.toml has the version {VERSION}")

    out: Path = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for target in options.targets:
        platform = PLATFORMS[target]
        with tempfile.TemporaryDirectory() as scratch:
            wheel = build_wheel(target, options.profile, Path(scratch))
            binary = Path(scratch, platform.program)
            take_binary(wheel, binary)
            shutil.copy(wheel, out)
            pack_archive(target, binary, out)
            pack_npm_binary(platform, binary, out)
            if platform.os == "linux":
                lay_out_container(platform, binary, out)
            print(f"{target}: the binary has {binary.stat().st_size:,} bytes")
    pack_npm_launcher(out)
    print(f"The packages are in {out}")


if __name__ == "__main__":
    main()

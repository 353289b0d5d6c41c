# shellcheck shell=bash
# Sourced by the scripts here. Installs their tools at pinned versions, into ignored folders, and
# puts them on the PATH. Sets ROOT (the checkout) and ZEROMCP (the binary under test).

INTEROP=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
ROOT=$(dirname "$INTEROP")
TARGET=${CARGO_TARGET_DIR:-$ROOT/target}
ZEROMCP=${ZEROMCP:-$TARGET/debug/zeromcp}
export ROOT TARGET ZEROMCP

# use_conda NAME VERSION [COMPANION…]: a program from conda-forge.
use_conda() {
  local prefix=$INTEROP/.cache/$1-$2
  if [[ ! -d $prefix/conda-meta ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "$1 $2 is needed: install it, or install micromamba and this script will fetch it" >&2
      return 1
    fi
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$1=$2" "${@:3}" >/dev/null
  fi
  PATH=$prefix/bin:$PATH
}

# once_for FILE COMMAND…: runs the command, unless it has succeeded since the file last changed.
once_for() {
  local stamp
  stamp=$INTEROP/.cache/$(basename "$1").installed
  cmp -s "$1" "$stamp" && return
  "${@:2}" && cp "$1" "$stamp"
}

use_node() {
  node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null ||
    use_conda nodejs 22.22.3
  [[ -d $INTEROP/node_modules ]] || rm -f "$INTEROP/.cache/package-lock.json.installed"
  once_for "$INTEROP/package-lock.json" \
    npm ci --prefix "$INTEROP" --ignore-scripts --no-audit --no-fund --loglevel error
  PATH=$INTEROP/node_modules/.bin:$PATH
}

# use_python FILE: the packages in a file of requirements, in an environment of their own.
use_python() {
  local file=$1 prefix
  prefix=$INTEROP/.cache/python-$(basename "$file" .txt)
  if [[ ! -x $prefix/bin/pip ]]; then
    rm -f "$INTEROP/.cache/$(basename "$file").installed"
    python3 -m venv "$prefix"
  fi
  once_for "$file" "$prefix/bin/pip" install --quiet --disable-pip-version-check -r "$file"
  PATH=$prefix/bin:$PATH
}

# use_apt PACKAGE…: programs from Debian.
use_apt() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

# A Rust that can compile for macOS and Windows, without rustup. conda-forge has no standard library
# for Windows with MinGW, so that is built from source, which takes an unstable option.
use_cross_rust() {
  use_conda rust 1.96.0 rust-src=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
  export RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$TARGET/cross
}

mkdir -p "$INTEROP/.cache"
use_node

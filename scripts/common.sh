# Sourced by the other scripts. PYTHON chooses the interpreter, and VENV the environment's folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
VENV=$(realpath -m "${VENV:-.venv}")

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Installs those of the Debian packages that are missing. On other systems, CMake names what it lacks.
debian_packages() {
  command -v apt-get >/dev/null || return 0
  if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" != installed ]; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  fi
}

conda_packages() { micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"; }

# Makes the virtual environment if need be, and puts it first on the PATH.
enter_environment() {
  # A conda environment made from environment.yml has them already, and needs no root.
  [ -f "${CONDA_PREFIX:-}/include/simdjson.h" ] ||
    debian_packages g++ zlib1g-dev libjpeg-dev libpng-dev libzstd-dev libisal-dev libsimdjson-dev
  local python=${PYTHON:-python3}
  if [ "$(realpath "$(command -v "$python")")" -ef /usr/bin/python3 ]; then
    debian_packages python3-venv python3-dev
  fi
  [ -x "$VENV/bin/pip" ] || "$python" -m venv "$VENV"
  export PATH="$VENV/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
}

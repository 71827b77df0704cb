# Sourced by the other scripts, from the top of the checkout.

QT_PACKAGES="libegl1 libgl1 libgl1-mesa-dri libglx-mesa0 libdbus-1-3 libfontconfig1 libglib2.0-0
  libxkbcommon0 libxkbcommon-x11-0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0
  libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xfixes0 fonts-dejavu-core"

# Install the Debian packages that are missing. Elsewhere, do nothing.
system_packages() {
  command -v apt-get >/dev/null || return 0
  [ -z "$(apt-get --simulate install --no-upgrade --no-install-recommends "$@" 2>&1 | grep -E '^(Inst|E:)')" ] && return 0
  local as_root=""
  [ "$(id -u)" = 0 ] || as_root=sudo
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-upgrade --no-install-recommends "$@"
}

# Make the virtual environment $1 if need be, and install the other arguments in it.
python_packages() {
  local folder=$1
  shift
  python3 -c "import ensurepip" 2>/dev/null || system_packages python3-venv
  [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
}

#!/usr/bin/env bash
# Install Linework in .venv, and run it on a sample. Arguments go to `linework demo`.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/setup.sh
[ -z "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] || system_packages $QT_PACKAGES
echo "Installing Linework in .venv ..."
python_packages .venv ".[all]"
exec .venv/bin/linework demo "$@"

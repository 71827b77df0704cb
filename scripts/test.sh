#!/usr/bin/env bash
# Install all that the checks need, and run them. Arguments go to tox.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/setup.sh
system_packages $QT_PACKAGES xvfb xauth
python_packages .venv-tox "tox>=4.22"
if command -v xvfb-run >/dev/null; then
  exec xvfb-run --auto-servernum --server-args="-screen 0 1366x768x24" .venv-tox/bin/tox "$@"
fi
exec .venv-tox/bin/tox "$@"

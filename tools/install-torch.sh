#!/bin/bash
# Adds the packages of requirements-torch.txt to build/venv. PyTorch gets its own CUDA libraries only
# if the machine's do not serve.
set -euo pipefail
cd "$(dirname "$0")/.."

install=(build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile
  --requirement requirements-torch.txt)
"${install[@]}" --no-deps
build/venv/bin/python -c 'import torch' 2>/dev/null || "${install[@]}"

#!/bin/bash
# Adds PyTorch, PyG, Transformers and PyMetis to build/venv. PyTorch gets its own CUDA libraries only
# if the machine's do not serve.
set -euo pipefail
cd "$(dirname "$0")/.."

install=(build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile
  --requirement requirements-torch.txt pymetis==2025.2.2)
"${install[@]}" --no-deps
build/venv/bin/python -c 'import torch' 2>/dev/null || "${install[@]}"

#!/bin/bash
# Writes the round-trip tests' IR to test/IR/Inputs/vN$1.{mlir,generic.mlir,mlirbc}, where N is the
# dialect's version and $1 tells its sets apart. Once a set is released, its files must not change.
set -euo pipefail
cd "$(dirname "$0")/.."

opt=(build/bin/sparse-gpu-opt --strip-debuginfo --mlir-print-local-scope)
stem=test/IR/Inputs/v$(grep -oP 'currentVersion = \K\d+' lib/IR/Bytecode.cpp)${1:?name the set, as in: make freeze SET=b}
modules=
for file in test/IR/round-trip*.mlir; do
  modules+=$("${opt[@]}" "$file")
done
"${opt[@]}" -o "$stem.mlir" <<<"$modules"
"${opt[@]}" "$stem.mlir" --mlir-print-op-generic -o "$stem.generic.mlir"
"${opt[@]}" "$stem.mlir" --emit-bytecode -o "$stem.mlirbc"

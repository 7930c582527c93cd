# Each target first installs what is missing; see tools/setup.sh.

VENV := build/venv/bin
C_FAMILY = $(shell find include lib python test tools -regextype egrep -regex '.*\.(c|cpp|cu|cuh|h)')
EXAMPLES = $(wildcard $(addprefix examples/*/*.,c cpp cu))
PYTHON_FOLDERS := python test tools

.PHONY: build setup demo bundle wheel test test-wheel sanitize lint format docs freeze
.NOTPARALLEL:

build: setup
	cmake --build build

setup:
	@tools/setup.sh

demo: build
	build/bin/sparse-gpu-run examples/spmm.mlir --input examples/grid.mtx --input examples/features.mtx

bundle: build
	cmake --build build --target sparse-gpu-bundle

# After `build`, ccache has nearly every object file that pip asks for.
wheel: build
	rm -rf build/dist
	$(VENV)/pip wheel --disable-pip-version-check --no-deps --wheel-dir build/dist .

test-wheel: wheel
	$(VENV)/python -m pytest -q -rfEs test/wheel

test: build
	@$(VENV)/python tools/run_tests.py build

# The host runtime and its unit tests, under ASan and UBSan.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
ASAN_FOLDER = $(dir $(shell clang-22 --print-file-name=libclang_rt.asan-$(shell uname -m).so))
sanitize: setup
	cmake -S . -B build/sanitize -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
	  -DSPARSE_GPU_WITH_COMPILER=OFF -DSPARSE_GPU_WITH_CUDA=OFF -DCMAKE_CUDA_COMPILER=NOTFOUND \
	  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS='$(SANITIZERS) -g1' \
	  $(foreach kind,SHARED EXE,-DCMAKE_$(kind)_LINKER_FLAGS='-fuse-ld=lld -shared-libsan -Wl,-rpath,$(ASAN_FOLDER)')
	cmake --build build/sanitize
	ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
	  build/sanitize/test/sparse-gpu-unit-tests --gtest_brief=1

lint: build
	@clang-format-22 --dry-run --Werror $(C_FAMILY) $(EXAMPLES)
	$(VENV)/ruff check $(PYTHON_FOLDERS)
	$(VENV)/ruff format --check $(PYTHON_FOLDERS)
	$(VENV)/mypy
	tools/write-reference.sh build/reference
	@diff -ru docs/reference build/reference || { echo 'docs/reference is stale: run `make docs`'; exit 1; }
	$(VENV)/python tools/tidy.py build

format: setup
	@clang-format-22 -i $(C_FAMILY) $(EXAMPLES)
	$(VENV)/ruff check --select I --fix $(PYTHON_FOLDERS)
	$(VENV)/ruff format $(PYTHON_FOLDERS)

docs: build
	tools/write-reference.sh docs/reference

freeze: build
	tools/freeze-ir.sh $(SET)

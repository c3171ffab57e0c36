# The entry points. Each does its own set-up; CMakePresets.json has the builds.

PYTHON := /usr/bin/python3
PYTEST := $(PYTHON) -m pytest -q
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Each has a control plane of its own, and waits for much of the time.
TEST_WORKERS ?= 4
# So that a clone in another folder hits the compiler cache.
export CCACHE_BASEDIR := $(CURDIR)
export PYTHONPATH := $(CURDIR)/scripts:$(CURDIR)/tests

.PHONY: all demo dist deb test node-test portability sanitize tsan lint includes format fuzz bench differential scenarios clean
.NOTPARALLEL:

all:
	@scripts/with-toolchain sh -c '(test -f build/build.ninja || cmake --preset release --log-level=WARNING) && \
	  cmake --build build --target berth -j $(JOBS)'

# The example has a pod that stays Pending, for which berth exits with 1.
demo: all
	build/berth plan -f examples/cluster.yaml -f examples/shop.yaml || test $$? -eq 1

# All that a release has, in build/dist. See docs/releasing.md for the two parameters.
dist: all
	@! grep -q /berth/toolchain- build/CMakeCache.txt || { echo "This needs Debian's packages; run make clean first." >&2; exit 1; }
	@scripts/install-packages build dist
	@libraries=$$(scripts/find-static-libraries) && ln -sfn "$$libraries" build/static-libraries
	@rm -f build/berth-static  # The build does not know when a library has been updated.
	cmake --build build --target berth-static
	$(PYTHON) scripts/dist.py --repository-url '$(REPOSITORY_URL)' --image '$(IMAGE)'

deb: dist
	cp build/dist/*.deb build

test: dist
	@scripts/install-packages test
	@for version in 1.32.3 1.33.4 1.34.3; do scripts/find-kubernetes $$version >/dev/null || exit; done
	@scripts/find-helm >/dev/null
	@scripts/find-pipeline-tools >/dev/null
	cmake --preset test --log-level=WARNING
	cmake --build build -j $(JOBS)
	build/berth_tests --gtest_brief=1
	$(PYTEST) -n $(TEST_WORKERS) --dist loadfile tests

# A real kubelet in an emulated machine, which needs the cores to itself.
node-test: dist
	@scripts/install-packages test node
	$(PYTEST) tests/node $(NODE_TEST)

# Builds a clone from conda-forge's packages and tests that, and compiles the client for macOS with clang and libc++.
portability:
	@scripts/install-packages test
	scripts/check-portability

# A report ends the program with a code that no test expects.
sanitize: export ASAN_OPTIONS := exitcode=99
sanitize: export UBSAN_OPTIONS := exitcode=99
sanitize:
	@scripts/install-packages build test
	cmake --preset sanitize --log-level=WARNING
	cmake --build build/sanitize -j $(JOBS)
	build/sanitize/berth_tests --gtest_brief=1
	BERTH=$(CURDIR)/build/sanitize/berth $(PYTEST) -n $(JOBS) -m 'not unsanitized' tests/cli

# The live tests, with berth under ThreadSanitizer. Some kernels place memory where it does not expect; setarch stops that.
tsan: dist
	@scripts/install-packages test
	cmake --preset tsan --log-level=WARNING
	cmake --build build/tsan --target berth -j $(JOBS)
	BERTH=$(CURDIR)/build/tsan/berth setarch -R $(PYTEST) tests/live

lint:
	@scripts/install-packages build test lint
	cmake --preset dev --log-level=WARNING
	scripts/lint

# Compiles each file on its own, since a unity build hides a missing include.
includes:
	@scripts/install-packages build test
	cmake --preset separate --log-level=WARNING
	cmake --build build/separate -j $(JOBS)

format:
	@scripts/install-packages lint
	scripts/lint --fix-format

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= quantity selector expression yaml blocks protobuf
fuzz:
	@scripts/install-packages build fuzz
	cmake --preset fuzz --log-level=WARNING
	cmake --build build/fuzz --target berth_fuzz -j $(JOBS)
	mkdir -p $(addprefix build/fuzz/corpus/,$(FUZZ_TARGETS) yaml blocks)
	for target in yaml blocks; do cp --backup=numbered examples/*.yaml examples/*/*.yaml build/fuzz/corpus/$$target; done
	cd build/fuzz && for target in $(FUZZ_TARGETS); do \
	  BERTH_FUZZ_TARGET=$$target ./berth_fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=5000 corpus/$$target || exit; done

bench: all
	@scripts/install-packages test bench
	cmake --build build --target parse_only
	$(PYTHON) bench/run.py $(BENCH)

CASES ?= 2000
SEED ?= 1
KUBE_VERSION ?= 1.34.3
differential: all
	@scripts/install-packages test
	$(PYTHON) tests/differential/run.py --cases $(CASES) --seed $(SEED) --kube-version $(KUBE_VERSION)
	$(if $(filter 1.32.% 1.33.%,$(KUBE_VERSION)),, \
	  $(PYTHON) tests/differential/run.py --cases $(CASES) --seed $(SEED) --kube-version $(KUBE_VERSION) --devices)
	$(PYTHON) tests/differential/run.py --cases 50 --seed $(SEED) --large

SCENARIOS ?= 200
scenarios: export PYTHONPATH := $(PYTHONPATH):$(CURDIR)/tests/live:$(CURDIR)/tests/differential
# The control plane takes more memory, and much less CPU.
scenarios: export GOGC := 400
scenarios: all
	@scripts/install-packages test
	$(PYTHON) tests/scenarios/run_scenarios.py record --cases $(SCENARIOS) --seed $(SEED)
	$(PYTHON) tests/scenarios/run_scenarios.py serve --cases $(SCENARIOS) --seed $(SEED)

clean:
	rm -rf build

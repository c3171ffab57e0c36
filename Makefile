# The entry points. Each does its own set-up; CMakePresets.json has the builds.

PYTHON := /usr/bin/python3
JOBS ?= $(shell nproc)
# So that a clone in another folder hits the compiler cache.
export CCACHE_BASEDIR := $(CURDIR)
export PYTHONPATH := $(CURDIR)/scripts:$(CURDIR)/tests

.PHONY: all demo test sanitize tsan deb lint format fuzz bench differential clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@test -f build/build.ninja || cmake --preset release --log-level=WARNING
	cmake --build build --target berth -j $(JOBS)

# The example has a pod that stays Pending, for which berth exits with 1.
demo: all
	build/berth plan -f examples/cluster.yaml -f examples/shop.yaml || test $$? -eq 1

test: all
	@scripts/install-packages test deb
	@scripts/find-kubernetes >/dev/null
	@scripts/find-helm >/dev/null
	@scripts/find-pipeline-tools >/dev/null
	cmake --preset test --log-level=WARNING
	cmake --build build -j $(JOBS)
	build/berth_tests --gtest_brief=1
	$(PYTHON) -m pytest -q tests

sanitize:
	@scripts/install-packages build test
	cmake --preset sanitize --log-level=WARNING
	cmake --build build/sanitize --target berth_tests -j $(JOBS)
	build/sanitize/berth_tests --gtest_brief=1

# The live tests, with berth under ThreadSanitizer. Some kernels place memory where it does not expect; setarch stops that.
tsan: all
	@scripts/install-packages test
	cmake --preset tsan --log-level=WARNING
	cmake --build build/tsan --target berth -j $(JOBS)
	BERTH=$(CURDIR)/build/tsan/berth setarch -R $(PYTHON) -m pytest -q tests/live --ignore tests/live/test_shipping.py

deb: all
	@scripts/install-packages deb
	cpack --config build/CPackConfig.cmake

lint:
	@scripts/install-packages build test lint
	cmake --preset dev --log-level=WARNING
	scripts/lint

format:
	@scripts/install-packages lint
	scripts/lint --fix-format

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= quantity selector expression yaml
fuzz:
	@scripts/install-packages build fuzz
	cmake --preset fuzz --log-level=WARNING
	cmake --build build/fuzz --target berth_fuzz -j $(JOBS)
	mkdir -p $(addprefix build/fuzz/corpus/,$(FUZZ_TARGETS) yaml)
	cp --backup=numbered examples/*.yaml examples/*/*.yaml build/fuzz/corpus/yaml
	cd build/fuzz && for target in $(FUZZ_TARGETS); do \
	  BERTH_FUZZ_TARGET=$$target ./berth_fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=5000 corpus/$$target || exit; done

bench: all
	@scripts/install-packages test bench
	$(PYTHON) bench/run.py $(BENCH)

CASES ?= 2000
SEED ?= 1
differential: all
	@scripts/install-packages test
	$(PYTHON) tests/differential/run.py --cases $(CASES) --seed $(SEED)
	$(PYTHON) tests/differential/run.py --cases $(CASES) --seed $(SEED) --devices

clean:
	rm -rf build

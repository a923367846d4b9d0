# Every target installs what it lacks, into a cache outside the checkout.
TOOLS := tools/with-env
PYTHON_TOOLS := $(TOOLS) --python requirements-dev.txt
WITH_JAX := $(TOOLS) --python examples/jax-train/requirements.txt
WEB_TOOLS := $(TOOLS) --conda web/environment.yml
CLANG_TOOLS := $(TOOLS) --conda tools/clang.yml
BUILDER := $(TOOLS) --python tools/uv.txt python tools/build.py
IS_MAC := $(filter Darwin,$(shell uname -s))
PRESET ?= $(if $(IS_MAC),macos,release)
BUILD := $(if $(filter release macos,$(PRESET)),build,build/$(PRESET))
SOURCES = $(shell git ls-files --cached --others --exclude-standard $(1) | xargs ls -d 2>/dev/null)
export SLIPWAY_BIN := $(CURDIR)/$(BUILD)/bin

.PHONY: build demo test test-unit test-end-to-end test-full test-recorded test-live fuzz
.PHONY: lint format bench package package-x86_64 build-arm64 clean parts linux
.NOTPARALLEL:

build:
	$(BUILDER) $(PRESET) $(BUILD)

parts: linux
	$(BUILDER) --parts $(PRESET) $(BUILD)

# Optimising takes most of a build's time, so the demo does without unless that is done already.
DEMO_PRESET := $(if $(wildcard $(BUILD)/bin/slipway),$(PRESET),demo)
DEMO_BUILD := $(if $(filter demo,$(DEMO_PRESET)),build/demo,$(BUILD))
demo: linux
	@$(BUILDER) --parts $(DEMO_PRESET) $(DEMO_BUILD) slipway
	@SLIPWAY_BIN='$(CURDIR)/$(DEMO_BUILD)/bin' $(TOOLS) examples/demo.sh

linux:
	@$(if $(IS_MAC),$(error This needs x86-64 Linux. On a Mac, `make build` makes the client in build/bin),:)

test: test-unit test-end-to-end

test-unit: linux build
	$(TOOLS) cmake --build $(BUILD) --parallel $(shell nproc) --target unit_tests sandbox_tests
	printf '%s\n' 0 1 2 3 | RC_PARAMS='seed=1 max_success=2000' GTEST_TOTAL_SHARDS=4 \
		xargs -P4 -I{} env GTEST_SHARD_INDEX={} $(BUILD)/tests/unit_tests --gtest_brief=1
	$(BUILD)/tests/sandbox_tests --gtest_brief=1
	$(TOOLS) go -C sandbox/node test ./...

test-end-to-end: parts
	$(PYTHON_TOOLS) pytest -n 4 --dist loadfile --no-loadscope-reorder $(PYTEST_FLAGS)

# These files run under both sanitizers with their exhaustive tests too.
FAULTS := test_broken_replies or test_local_faults or test_kubernetes or test_outages_and_crowds
# A sanitizer's build cannot be packaged.
JOURNEYS := not (exhaustive or test_packages) or $(FAULTS)
# The supervisor has only one thread.
CLIENT_THREADS := capacity or watching or dashboard or test_tokens or logs or rerun or stacks \
	or test_storage_copies or files_go or test_prices or test_requirements or test_supervised_status
CONTROLLER_THREADS := test_ledger_keeping or test_monitoring or test_nodes or test_sweeps \
	or test_usage
# ThreadSanitizer writes a file as it starts, and so cannot on a full disk.
THREADED := ($(CLIENT_THREADS) or $(CONTROLLER_THREADS) or $(FAULTS)) and not full_disk
test-full: test build-arm64
	$(MAKE) test-end-to-end PYTEST_FLAGS="-m exhaustive"
	$(MAKE) fuzz
	$(MAKE) test PRESET=sanitize PYTEST_FLAGS="-m '' -k '$(JOURNEYS)'"
	$(MAKE) test PRESET=threads PYTEST_FLAGS="-m '' -k '$(THREADED)'"

test-recorded: build
	$(PYTHON_TOOLS) pytest tests/recorded --recordings="$$RECORDINGS" $(PYTEST_FLAGS)

FUZZ_SECONDS ?= 600
fuzz:
	$(CLANG_TOOLS) cmake --preset fuzz --log-level=WARNING
	$(CLANG_TOOLS) cmake --build build/fuzz --parallel $(shell nproc) --target fuzz
	$(TOOLS) python tests/fuzz/seeds.py build/fuzz/corpus
	cd build/fuzz && bin/fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=3 \
		-print_funcs=0 -entropic_scale_per_exec_time=1 corpus

# Makes a real cluster, and so costs money. A variable that happens to be exported does not count.
typed = $(if $(filter command line,$(origin $(1))),$($(1)))
test-live: build
	tests/live/journey.sh '$(call typed,PROJECT)' '$(call typed,ZONE)'

lint: linux
	@echo clang-format && $(TOOLS) clang-format --dry-run --Werror $(call SOURCES,'*.cpp' '*.hpp')
	$(PYTHON_TOOLS) ruff check
	$(PYTHON_TOOLS) ruff format --check
	$(PYTHON_TOOLS) mypy --python-executable "$$($(WITH_JAX) sh -c 'command -v python')"
	$(TOOLS) shellcheck .ci/run tools/with-env $(call SOURCES,'*.sh')
	$(TOOLS) sh -c 'unformatted=$$(gofmt -l sandbox/node); echo "$$unformatted"; [ -z "$$unformatted" ]'
	$(TOOLS) go -C sandbox/node vet ./...
	$(WEB_TOOLS) sh -c 'cd web && biome check --error-on-warnings && tsc'
	$(CLANG_TOOLS) tools/tidy.py

format:
	@$(TOOLS) clang-format -i $(call SOURCES,'*.cpp' '*.hpp')
	$(PYTHON_TOOLS) ruff format
	$(TOOLS) gofmt -w sandbox/node
	$(WEB_TOOLS) sh -c 'cd web && biome check --write'

bench: parts
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/against_xpk.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/latency.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/every_command.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/large_inputs.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/many_slices.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/many_nodes.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/many_logs.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/many_workloads.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/many_queues.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/cluster_file.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/images.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/requirements.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/copies.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/dashboard.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/controller.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/usage.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/supervisor.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/rerun.py
	$(PYTHON_TOOLS) env PYTHONPATH=tests python bench/goodput.py

build-arm64: linux build
	$(TOOLS) cmake --preset arm64 --log-level=WARNING -DSLIPWAY_SUPERVISORS=$(SLIPWAY_BIN)
	$(TOOLS) cmake --build build/arm64 --parallel $(shell nproc)

PACKAGER := $(TOOLS) --python packaging/requirements.txt python packaging/package.py
package: build-arm64
	$(PACKAGER) $(BUILD) --arm64 build/arm64

package-x86_64: linux build
	$(PACKAGER) $(BUILD)

clean:
	rm -rf build

ENV := $(CURDIR)/.env
PEERS := $(CURDIR)/.env-peers
SERVER := $(CURDIR)/.env-postgres
PEERS_PIP := $(PEERS)/bin/python3 -m pip install --quiet --root-user-action=ignore
PRESET ?= release
PREFIX ?= /usr/local
INTEROP ?= not soak
FUZZ ?= variant
FUZZ_SECONDS ?= 600
BUILD := build/$(PRESET)
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
CXX_FILES = $(shell find examples include python src tests -name '*.cc' -o -name '*.h')

export PATH := $(ENV)/bin:$(PATH)
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true
export CCACHE_PCH_EXTSUM := true
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
export TARN := $(CURDIR)/$(BUILD)/tarn
WITH_PYTHON := PYTHONPATH=$(CURDIR)/$(BUILD)/python
WITH_PEERS := PATH=$(PEERS)/bin:$$PATH JAVA_HOME=$(PEERS)/lib/jvm
CONCURRENT_TESTS := FourProcesses|TwoCopiesAtOnce|ContinuousRun|FlowsAtOnce(Read|DoNot)|MemoryBudget|Tasks\.|Sql_[a-z]+\.(auto_cdc|changes|merge|csv)$$
# `make soak` runs these. The two crash tests stay in `make test` for the other table format.
LONG_TESTS := ALaterRunMayDie.*/iceberg|AFirstRunMayDie.*/delta|WrongNumber\.NeverSpreads
CTEST := ctest --output-on-failure --no-tests=error -j $(shell nproc)
PYTEST := python3 -m pytest --numprocesses $(shell nproc) --dist loadgroup

.PHONY: tarn python demo demo-postgres test lint format interop soak races bench fuzz install package clean

tarn: $(BUILD)/build.ninja
	cmake --build $(BUILD) --target tarn

python: tarn
	cmake --build $(BUILD) --target python

demo: tarn
	@examples/customers/run.sh

demo-postgres: tarn $(SERVER)/.done
	@PATH=$(SERVER)/bin:$$PATH examples/postgres/run.sh

test: $(BUILD)/build.ninja
	cmake --build $(BUILD)
	$(CTEST) --test-dir $(BUILD) -E '$(LONG_TESTS)'
	$(WITH_PYTHON) $(PYTEST) tests/frontends

# clang-tidy needs the precompiled header, which the build makes.
lint: python
	clang-format --dry-run --Werror $(CXX_FILES)
	ruff check .
	ruff format --check .
	mypy
	python3 tools/check_layers.py
	python3 tools/tidy.py $(BUILD)

format: $(ENV)/.done
	clang-format -i $(CXX_FILES)
	ruff format .

interop: python $(PEERS)/.done
	cmake --build $(BUILD) --target tarn_tests
	$(WITH_PYTHON) $(WITH_PEERS) $(PYTEST) -m "$(INTEROP)" tests/interop

# Some of clang-tidy's checks and of the compiler's warnings look only at a unit's main file.
soak:
	$(MAKE) interop INTEROP=soak
	$(CTEST) --test-dir $(BUILD) -R '$(LONG_TESTS)'
	$(MAKE) races
	$(MAKE) PRESET=separate lint

races: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/sanitizer/tsan.supp ignore_noninstrumented_modules=1 halt_on_error=1
races: export TARN := $(CURDIR)/build/threads/tarn
races: $(ENV)/.done
	cmake --preset threads
	cmake --build build/threads --target tarn_tests
	$(CTEST) --test-dir build/threads -R '$(CONCURRENT_TESTS)'
	$(PYTEST) tests/frontends/test_protocol.py

bench: python $(PEERS)/.bench
	$(WITH_PYTHON) $(WITH_PEERS) python3 -m bench $(BENCH) $(BENCH_FLAGS)

fuzz: $(ENV)/.done
	cmake --preset sanitize
	cmake --build build/sanitize --target fuzzer
	cd build/sanitize && mkdir -p $(FUZZ) && FUZZ=$(FUZZ) ./fuzzer -max_total_time=$(FUZZ_SECONDS) $(FUZZ)

install: tarn
	cmake --install $(BUILD) --prefix $(PREFIX)

package: python
	python3 -m tools.package $(BUILD) build/packages

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja: $(ENV)/.done
	cmake --preset $(PRESET)

# $(call create_env,folder,file)
define create_env
	@test -n "$(CONDA)" || { echo "Tarn takes its compiler and libraries from conda-forge. Put" \
	  "micromamba, mamba or conda on PATH; see" \
	  "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2; exit 1; }
	rm -rf $(1)
	$(CONDA) env create --quiet --yes --prefix $(1) --file $(2)
endef

$(ENV)/.done: environment.yml
	$(call create_env,$(ENV),$<)
	touch $@

$(SERVER)/.done: examples/postgres/environment.yml
	$(call create_env,$(SERVER),$<)
	touch $@

# A Maven that is already installed comes first, since it knows this network's certificates.
$(PEERS)/.done: peers/environment.yml peers/requirements.txt peers/duckdb-iceberg.txt peers/pom.xml \
                peers/kafka/pom.xml peers/fetch_mysql.sh
	$(call create_env,$(PEERS),$<)
	$(PEERS_PIP) -r peers/requirements.txt
	$(PEERS_PIP) --upgrade --target $(PEERS)/duckdb-iceberg -r peers/duckdb-iceberg.txt
	PATH=$$PATH:$(PEERS)/bin mvn --quiet --batch-mode --file peers/pom.xml validate -Dinto=$(PEERS)
	PATH=$$PATH:$(PEERS)/bin mvn --quiet --batch-mode --file peers/kafka/pom.xml validate -Dinto=$(PEERS)
	peers/fetch_mysql.sh $(CONDA) $(PEERS)/servers
	touch $@

$(PEERS)/.bench: $(PEERS)/.done peers/bench-requirements.txt peers/flink/pom.xml
	$(PEERS_PIP) -r peers/bench-requirements.txt
	PATH=$$PATH:$(PEERS)/bin mvn --quiet --batch-mode --file peers/flink/pom.xml validate -Dinto=$(PEERS)
	$(CONDA) create --quiet --yes --prefix $(PEERS)/servers/mysql-8.0 --channel conda-forge \
	  mysql-server=8.0 mysql-client=8.0
	touch $@

# Every target installs what it needs. docs/architecture.md describes them.

BIN := .venv/bin
UV := $(BIN)/uv
ENVIRONMENT := .venv/python-$(shell cat .python-version)
DEBIAN := tools/install-debian-packages
GRAPHICS := libgl1 libglx-mesa0 libgl1-mesa-dri libegl1 libglu1-mesa libxrandr2 libxxf86vm1 \
	libfontconfig1 fonts-dejavu-core libpulse0 libopenal1 libxkbcommon0 libfribidi0
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.peers/node/bin:$(PATH):$(CURDIR)/.peers/grpcurl/bin

protoc = $(BIN)/python -m grpc_tools.protoc -Iprotos protos/natstim/v1/*.proto --python_out=$(1) \
	--grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet,only_sync:$(1)

.PHONY: docs schemas demo test lint acceptance compose-test bench stubs lock wheels graphics test-tools

demo: graphics .venv/rig-installed
	@$(BIN)/natstim demo $(ARGS)

test: lint test-tools
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/dev-installed .venv/scipy-stubs/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=.venv/scipy-stubs $(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf breaking protos --against tests/released/protos.binpb
	cd protos && ../$(BIN)/buf breaking --config buf.stimgen.yaml --against ../tests/released/protos.binpb
	fresh=$$(mktemp -d) && $(call protoc,$$fresh) && \
		diff -r -x __init__.py -x __pycache__ $$fresh/natstim/v1 natstim/v1 && rm -r $$fresh

acceptance: test-tools wheels .venv/torch-added .peers/psychopy/installed .peers/released
	$(DEBIAN) r-cran-lme4 octave
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -m acceptance --timeout 3600 -n 2 --dist loadfile \
		--no-loadscope-reorder $(ARGS)

# Needs a Docker engine, and builds with no network once `make wheels` has run.
compose-test: graphics .venv/dev-installed wheels
	$(DEBIAN) xvfb
	$(BIN)/pytest -q -m acceptance --timeout 1800 tests/deploy/test_compose.py

BENCHMARKS ?= adaptive psychometric display stimgen stimuli_speed logger tasks report console interfaces \
	mix_speed denoising cortex_speed fitting bsds300 observer
bench: test-tools .peers/psychopy/installed .peers/released
	$(UV) pip install -q -p .venv bm3d charset-normalizer
	$(BIN)/python -m compileall -q natstim services # As the peers are.
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit 1; done

docs: .venv/dev-installed
	$(BIN)/sphinx-build -q -W docs/reference build/reference
	@echo "Wrote build/reference/index.html"

schemas: .venv/dev-installed
	$(BIN)/python tools/make_schemas.py

stubs: .venv/dev-installed
	$(call protoc,.)

COMPILE := $(UV) pip compile -q --universal --no-header --no-annotate
lock: $(ENVIRONMENT)
	$(COMPILE) --upgrade pyproject.toml --extra all --group dev -o requirements/dev.txt
	$(COMPILE) --upgrade pyproject.toml --extra rig -c requirements/dev.txt -o requirements/rig.txt
	$(COMPILE) --upgrade --group scipy-stubs --no-emit-package numpy -o requirements/scipy-stubs.txt

wheels: deploy/wheels/downloaded
deploy/wheels/downloaded: requirements/rig.txt | $(ENVIRONMENT)
	rm -f deploy/wheels/*.whl
	$(BIN)/python -m pip download -q --only-binary :all: -d deploy/wheels -r requirements/rig.txt hatchling
	touch $@

graphics:
	@$(DEBIAN) $(GRAPHICS)

test-tools: graphics .venv/dev-installed
	$(DEBIAN) xvfb xdotool chromium poppler-utils iproute2 libxss1 x11-xkb-utils
	tools/install-node "$(CURDIR)/.peers/node"
	npm install --silent --no-package-lock --prefix examples/node
	command -v grpcurl || tools/install-grpcurl "$(CURDIR)/.peers/grpcurl"

$(ENVIRONMENT):
	@tools/create-environment
	@touch $@

.venv/%-installed: requirements/%.txt pyproject.toml $(ENVIRONMENT)
	$(UV) pip install -q --compile-bytecode --only-binary :all: -p .venv -r $<
	$(UV) pip install -q --no-deps -p .venv -e .
	$(BIN)/python -m compileall -q natstim services
	touch $@

.venv/scipy-stubs/installed: requirements/scipy-stubs.txt $(ENVIRONMENT)
	rm -rf $(@D)
	$(UV) pip install -q --no-deps -p .venv --target $(@D) -r $<
	touch $@

# For the example of a flow. It is not locked, since its builds differ from machine to machine.
.venv/torch-added: .venv/dev-installed
	$(UV) pip install -q -p .venv -c requirements/dev.txt torch
	touch $@

# The first release, which benchmarks and tests of old programs compare with.
.peers/released:
	$(DEBIAN) git
	mkdir -p $@.part && git archive 7263be6 | tar -x -C $@.part && mv $@.part $@
	$(BIN)/python -m compileall -q $@

# PsychoPy requires Python below 3.13 and an old pyglet, so it has an environment of its own.
PSYCHOPY_PYTHON ?= 3.11
.peers/psychopy/installed: | $(ENVIRONMENT)
	$(UV) venv -q --allow-existing --no-project -p $(PSYCHOPY_PYTHON) .peers/psychopy
	$(UV) pip install -q --compile-bytecode -p .peers/psychopy psychopy-lib psutil grpcio-tools
	touch $@

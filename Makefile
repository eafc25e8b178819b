# Everything happens in .venv: on the ROS 2 that is sourced, or else on rclpy's wheels.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
READY := .venv/ready-$(or $(ROS_DISTRO),wheels)
OLDEST := .venv/oldest
QUICK_TESTS := test/sources test/recordings test/diagnosis test/cli/test_verbs.py test/ros/test_lifecycle.py
PYTEST := pytest -p xdist.plugin -n 2 --dist worksteal
CAN_GENERATE := $(if $(ROS_DISTRO),,$(shell command -v c++ >/dev/null && command -v cmake))
# pip prefers torch's CPU build from this index. Empty takes the CUDA build, of several gigabytes.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
CPU_TORCH := $(PIP) --no-deps --retries 0 $(addprefix --extra-index-url ,$(TORCH_INDEX))
unexport PYTHONDONTWRITEBYTECODE  # or each node would compile the package as it starts

.PHONY: install demo test test-oldest benchmarks data

install: $(READY)

# For your own recordings: make demo ARGS="walk.npz room.wav --normal quiet.wav"
demo: $(READY)
	$(BIN)/seq-nodes demo $(ARGS)

test: $(READY)-for-tests $(if $(CAN_GENERATE),.venv/types/ready)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m $(PYTEST) $(ARGS)

# On Python 3.10, with the oldest libraries that setup.py allows. It needs micromamba.
test-oldest: $(OLDEST)/ready
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(OLDEST)/bin/python -m $(PYTEST) $(or $(ARGS),$(QUICK_TESTS))
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=$(OLDEST)/names $(OLDEST)/bin/python -m pytest test/novelty/test_names.py

# Installs the peers. Norfair's own pins would downgrade NumPy.
benchmarks: $(READY)
	$(PIP) ai-edge-litert onnx open3d-cpu psutil pytorch-optimizer rich scikit-learn threadpoolctl
	$(PIP) --no-deps norfair==2.3.0 filterpy

# For some sets, or with no network: make data ARGS="--clones FOLDER mocap sounds"
data: $(READY)-for-data
	$(BIN)/python -m benchmarks.data $(ARGS)

$(READY): setup.py requirements.txt
	@if [ ! -e $@ ] && ls .venv/ready-* >/dev/null 2>&1; then \
	  echo ".venv was set up for another ROS 2; remove it, or source that one" >&2; exit 1; fi
ifdef ROS_DISTRO  # ROS's message packages are compiled against the system's NumPy, so that stays
	$(PYTHON) -m venv --system-site-packages .venv
	$(PIP) --upgrade pip "setuptools<80" "packaging>=24.2"  # the newest that colcon works with
	$(CPU_TORCH) torch
	$(PIP) -e . "numpy~=$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')"
else
	$(PYTHON) -m venv .venv
	$(CPU_TORCH) $$(grep ^torch requirements.txt)
	$(PIP) -r requirements.txt
	@if pkg-config --exists portaudio-2.0 2>/dev/null; then $(PIP) pyaudio; else \
	  echo "For a microphone: install portaudio19-dev, then $(BIN)/pip install pyaudio"; fi
	$(if $(CAN_GENERATE),,@echo For /tf: install cmake and g++, then run) $(BIN)/python -m seq_nodes.ros.missing_types
endif
	@touch $@

$(READY)-for-tests: $(READY) test/requirements.txt
	$(PIP) -e ".[names,remake,test]" -r test/requirements.txt
	@touch $@

# Ouster's own pins would downgrade rosbags.
$(READY)-for-data: $(READY)
	$(PIP) pybvh==0.9.0 "soundfile>=0.13"
	$(PIP) --no-deps ouster-sdk==1.0.1
	@touch $@

.venv/types/ready: $(READY) test/generated_types.py
	$(BIN)/python test/generated_types.py $(@D)
	@touch $@

# conda-forge has Python 3.10, and a small CPU build of an old torch.
# The `names` extra needs a newer NumPy than the oldest, so it gets a folder of its own.
$(OLDEST)/ready: setup.py test/requirements-oldest.txt | $(READY)
	rm -rf $(@D)
	micromamba create -q -y -p $(abspath $(@D)) -c conda-forge python=3.10 pip \
	  "pytorch=$$(sed -n 's/.*"torch>=\([0-9.]*\)".*/\1/p' setup.py)=cpu_generic*"
	sed -n '/"torch/d; s/^ *"\([a-z0-9-]*\)>=\([^"]*\)".*/\1==\2/p' setup.py > $(@D)/pins.txt
	$(@D)/bin/python -m pip install --quiet -c $(@D)/pins.txt -e ".[test]" -r test/requirements-oldest.txt
	$(@D)/bin/python -m pip install --quiet --target $(@D)/names $$(grep litert $(@D)/pins.txt) "numpy<1.25"
	@touch $@

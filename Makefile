# Everything happens in .venv: on the ROS 2 that is sourced, or else on rclpy's wheels.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
READY := .venv/ready-$(or $(ROS_DISTRO),wheels)
CAN_GENERATE := $(if $(ROS_DISTRO),,$(shell command -v c++ >/dev/null && command -v cmake))
# pip prefers torch's CPU build from this index. Empty takes the CUDA build, of several gigabytes.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
CPU_TORCH := $(PIP) --no-deps --retries 0 $(addprefix --extra-index-url ,$(TORCH_INDEX))
unexport PYTHONDONTWRITEBYTECODE  # or each node would compile the package as it starts

.PHONY: install demo test benchmarks

install: $(READY)

# For your own recordings: make demo ARGS="walk.npz room.wav --normal quiet.wav"
demo: $(READY)
	$(BIN)/seq-nodes demo $(ARGS)

test: $(READY)-for-tests $(if $(CAN_GENERATE),.venv/types/ready)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest -p xdist.plugin -n 2 --dist worksteal $(ARGS)

# Installs the peers. Norfair's own pins would downgrade NumPy.
benchmarks: $(READY)
	$(PIP) onnx open3d-cpu psutil pytorch-optimizer rich scikit-learn threadpoolctl
	$(PIP) --no-deps norfair==2.3.0 filterpy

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
endif
	@touch $@

$(READY)-for-tests: $(READY) test/requirements.txt
	$(PIP) -e ".[remake,test]" -r test/requirements.txt
	@touch $@

.venv/types/ready: $(READY) test/generated_types.py test/requirements-types.txt
	$(PIP) -r test/requirements-types.txt
	$(BIN)/python test/generated_types.py $(@D)
	@touch $@

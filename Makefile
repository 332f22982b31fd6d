PYTHON ?= python3
BIN := .venv/bin
# A sourced ROS would put its own rclpy ahead of the wheels in the venv.
unexport PYTHONPATH AMENT_PREFIX_PATH LD_LIBRARY_PATH RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: demo test compile lint docs bench

demo: .venv/.run
	$(BIN)/dvidia compile
	$(BIN)/dvidia demo

# Many tests wait on real time, so three at once keep two cores busy.
test: compile
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(TESTS)

compile: .venv/.dev
	$(BIN)/dvidia compile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/mkdocs build --quiet --strict

bench: .venv/.run
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/accuracy.py

.venv/.run: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[ros-wheels,dashboard]'
	touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install --quiet --constraint test/constraints.txt --editable '.[ros-wheels,dev,robotiq-client]'
	touch $@

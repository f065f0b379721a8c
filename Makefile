PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: demo test test-lowest bench comparison calibrate samples

demo: .venv/.demo
	mkdir -p demo
	cd demo && ../$(BIN)/hqrecog train ../sample_data/signs
	cd demo && ../$(BIN)/hqrecog recognize ../sample_data/p?.png --sheet sheet.png
	cd demo && ../$(BIN)/hqrecog detect ../sample_data/scene.jpg --draw found
	cd demo && ../$(BIN)/hqrecog survey ../sample_data/drive.mp4 --gpx ../sample_data/drive.gpx --sheet signs.png
	cd demo && ../$(BIN)/hqrecog scale ../sample_data/residuals.csv --plot scale.png
	cd demo && ../$(BIN)/hqrecog fit ../sample_data/line.csv --y y --plot fit.png
	@echo "The pictures are in demo/"

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist worksteal

# Every runtime dependency at the lowest version that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv build/lowest
	grep -oE '"[a-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | grep -v setuptools | sed 's/>=/==/' > build/lowest.txt
	echo 'pyparsing<3.3' >> build/lowest.txt  # later ones warn of the oldest matplotlib's calls
	build/lowest/bin/python -m pip install --quiet --constraint build/lowest.txt --editable ".[test]"
	build/lowest/bin/pytest -n 2 --dist worksteal

bench: .venv/.bench .venv/.cnn
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

comparison: .venv/.bench .venv/.cnn
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.comparing $(DATA)

calibrate: .venv/.bench
	$(BIN)/python -m benchmarks.calibrate $(DATA) $(if $(WITHOUT),--without $(WITHOUT))

samples: .venv/.demo
	$(BIN)/python -m sample_data.make

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

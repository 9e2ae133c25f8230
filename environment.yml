# Tools that CI needs in newer versions than Debian has. Building and testing need none of them.
name: weir
channels:
  - conda-forge
dependencies:
  - verilator=5.052
  - yosys=0.69
  - ruff=0.16.9
  - mypy=2.3.0

name: tarn
channels:
  - conda-forge
dependencies:
  # Toolchain
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - lld=22.1
  - cmake=4.4
  - ninja
  - ccache
  # Clients that fetch DuckDB; Python also runs the benchmarks and the interop tests
  - nodejs=22
  - python=3.12
  - pip
  # Libraries
  - cli11=2.6
  - croaring=4.7
  - fmt=12
  - libsqlite=3
  - nlohmann_json=3.12
  - simdjson=4.6
  - snappy=1.2
  - zlib=1.3
  - zstd=1.5
  # Tests and lint
  - gtest=1.17
  - rapidcheck
  - mypy
  - ruff

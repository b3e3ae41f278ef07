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
  - patchelf
  - wheel
  # Clients that fetch DuckDB; Python also runs the benchmarks and the interop tests
  - nodejs=22
  - python=3.12
  - pip
  # Libraries
  - aws-c-common
  - aws-checksums
  - aws-sdk-cpp=1.11.833
  - bzip2
  - cli11=2.6
  - cpp-httplib=0.43
  - croaring=4.7
  - fmt=12
  - hdf5=2.1=nompi*  # later ones need other AWS libraries than the SDK does
  - icu
  - libcurl=8
  - libdeflate
  - libedit
  - libiconv
  - liblzf
  - liblzma-devel
  - libpq=18
  - librdkafka=2.14
  - libsqlite=3
  - nanobind=2.12
  - nlohmann_json=3.12
  - openssl=3
  - pcre2
  - re2
  - simdjson=4.6
  - snappy=1.2
  - xxhash=0.8
  - zlib=1.3
  - zstd=1.5
  # Tests and lint
  - gtest=1.17
  - rapidcheck
  - pytest
  - pytest-xdist
  - tmux
  - mypy
  - ruff

# What the interop tests and the benchmarks need to run other engines.
name: tarn-peers
channels:
  - conda-forge
dependencies:
  - maven=3
  - openjdk=17
  - python=3.12
  - pip

# What the interop tests and the benchmarks need to run other engines.
name: tarn-peers
channels:
  - conda-forge
dependencies:
  - maven=3
  - minio-server=2025.01.20
  - openjdk=17
  - python=3.12
  - pip
  - postgresql=18
  # For the tests of the status page and the metrics
  - firefox
  - alsa-lib
  - fonts-conda-forge
  - gtk3
  - geckodriver
  - prometheus

# The server that `make demo-postgres` starts.
name: tarn-postgres
channels:
  - conda-forge
dependencies:
  - postgresql=18

"""Other engines, as the interop tests and the benchmarks run them."""

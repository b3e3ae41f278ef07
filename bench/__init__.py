"""Benchmarks. docs/operating/performance.md has the method and the figures."""

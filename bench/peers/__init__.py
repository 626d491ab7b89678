"""The tensor workloads on PyTorch (eager) and JAX (jit): python -m peers.SUITE torch|jax [WORKLOAD...]."""

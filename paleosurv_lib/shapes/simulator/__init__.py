"""The workings of ``shapes.simulate``, in JAX."""

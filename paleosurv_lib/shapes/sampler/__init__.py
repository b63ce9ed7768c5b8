"""The Markov chain behind the estimates of alpha and eta: the one part compiled with numba."""

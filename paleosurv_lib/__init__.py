"""The library behind paleosurv, a book about extinction that runs."""

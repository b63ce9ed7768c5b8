"""The default survival model, which is stated in ``model``, and the sums behind it."""

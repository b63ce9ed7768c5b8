"""The one fitter, which runs every survival model until it converges."""

"""Running many simulations at once, on threads or on a Dask cluster."""

"""Running tasks on Dask distributed. Start at `connection.connected`, which alone imports Dask."""

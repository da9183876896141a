"""Running tasks on Dask distributed. Start at `connection.connected`, which imports Dask."""

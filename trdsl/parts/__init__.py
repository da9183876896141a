"""Working on data a part at a time: beyond memory, or on a cluster."""

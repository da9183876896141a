"""Working on data a part at a time: beyond memory, or on a cluster.

`choice` decides whether to. `spilling` reads files into a `store` of sorted shards; `layout` cuts
a store into parts with the margins that `reach` finds; `run` measures each part and adds them up.
"""

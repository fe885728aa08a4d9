"""Reading measured series and steady states.

``files`` opens a file and ``table`` finds its cells. ``orientation`` tells which way they lie, ``roles``
sorts the columns into times, runs and genes, and ``runs`` cuts the table up. ``read`` does these in turn.
"""

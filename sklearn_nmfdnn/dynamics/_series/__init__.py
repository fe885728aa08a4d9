"""Reading measured series.

``table`` finds the cells in the text, ``orientation`` tells which way it lies, ``roles`` sorts its columns
into times, runs and genes, and ``runs`` cuts it up. ``read`` does the four in turn.
"""

"""Raw columns to network inputs: frames to numbers, a nonlinear encoding, then an affine projection."""

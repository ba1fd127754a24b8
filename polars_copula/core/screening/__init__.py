"""Testing many pairs of columns: cut into blocks, each crossed by the fastest way that fits."""

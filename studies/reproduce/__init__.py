"""Table 1.1 and Simulations 1 to 5 of Lin's dissertation, through the public API."""

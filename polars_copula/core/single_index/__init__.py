"""Zhang and Yin's single index: the direction of x whose HSIC with y is largest."""

def fill_intervals(*a):
    raise NotImplementedError

def squash(values):
    return values.tanh()

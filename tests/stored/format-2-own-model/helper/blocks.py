from torch import nn


def stack(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, outputs))


def sharpened(logits):
    return 3 * logits

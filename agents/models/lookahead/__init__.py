"""The default architecture: a move scorer that also sees the hand that each move would leave."""

"""The architecture of `champion`: a policy that scores each legal move, and a critic of seats."""

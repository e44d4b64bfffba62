"""The features of `note-taker`. They are frozen, since stored weights read them."""

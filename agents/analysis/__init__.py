"""Looking ahead and looking back: search, hidden hands, move values, reviews, exact solving."""

"""Results as people read them: terminal tables, the HTML page, CSV and learning curves."""

"""What a person uses: play in the terminal and in the browser, and replay pages."""

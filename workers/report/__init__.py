"""Showing an evaluation's results: `terminal` prints them, and `page` makes one HTML file of them."""

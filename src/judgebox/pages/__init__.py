"""Reports as one HTML file, with no script in it and nothing to fetch."""

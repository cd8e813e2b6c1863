"""Safe reading of folders, zips, text and settings files."""

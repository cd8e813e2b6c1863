"""Files as people save them: folders, zips and text, read safely and within bounds."""

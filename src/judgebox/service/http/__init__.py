"""The routes. Each dialect turns requests into orders, and records into replies."""

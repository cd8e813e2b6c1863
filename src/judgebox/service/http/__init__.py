"""The routes. Each dialect turns requests into jobs, and stored submissions into responses."""

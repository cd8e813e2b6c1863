"""Workers on other machines, reached through Celery on Redis."""

"""What the service keeps on disk: submissions, problems, and cached problem archives."""

"""Building and starting programs in the sandbox: submissions, checkers and graders alike."""

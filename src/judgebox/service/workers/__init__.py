"""How jobs are judged: the queue, the lease on a job, the worker loop and the judge."""

"""Watch many recordings at once, each in a worker process."""

"""What `sortweave forecast` and `impute` do."""

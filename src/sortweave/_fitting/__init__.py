"""What `sortweave fit`, `predict` and `graph` do, from users' files to the estimators and back."""

"""Graph files. Each format is parsed into a `Listing`, which is then given its nodes."""

"""Sessions that are kept under an S3 prefix."""

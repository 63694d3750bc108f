"""Files into records, as a stream."""

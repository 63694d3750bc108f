"""Training the anonymizer's tagger: `make tagger`. It lives here because `ingest` never loads PyTorch."""

"""Where raw text comes in: readers, the anonymizer, pairs, backfills and the live ingest stage."""

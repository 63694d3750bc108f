"""What every process needs: message types, settings, the store, the broker and metrics."""

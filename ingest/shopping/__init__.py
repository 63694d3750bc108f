"""What a shopper sends, into clues. Only terms of the catalogue and a budget come out, never the words."""

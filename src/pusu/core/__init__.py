"""What both models are made of: schema, batch, bins, tokens, statistics and terms."""

"""One engine in two stages. *Digest* reduces each exchange, in any order; *judge* folds the digests in start order."""

"""Memories: keeping, distilling, consolidating, finding and forgetting them."""

"""The indexes of the messages, all derived from the store and rebuilt if lost: arrays, keywords and vectors."""

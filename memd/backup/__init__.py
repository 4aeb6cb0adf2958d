"""The second copy of the store that memd keeps by itself, the backups that users ask for, and recovery from damage."""

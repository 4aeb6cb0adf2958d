"""What memd draws on an interactive terminal."""

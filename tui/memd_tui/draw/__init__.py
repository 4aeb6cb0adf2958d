"""Pure functions from the daemon's records to lines of styled text. None touches a widget or the daemon."""

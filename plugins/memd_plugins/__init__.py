"""memd's built-in support for particular agents and frameworks, registered through entry points like any plugin."""

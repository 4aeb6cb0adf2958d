"""memd's terminal user interface, built on Textual. It is a client of the daemon's socket.

`app` holds the tabs. `screens/` fetch from the daemon and handle keys, `widgets/` scroll and take input, and `draw/`
turns the daemon's records into styled lines.
"""

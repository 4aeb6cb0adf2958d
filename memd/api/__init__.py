"""The methods of the protocol. `dispatch` checks a call and hands it to its handler in `handlers/`."""

"""The methods of the protocol: `dispatch`, and a handler for each method."""

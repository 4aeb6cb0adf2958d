"""Keep one memory across a person's machines. A machine that is paired with this one is a peer.

Start at `peers.py`, which the API calls. `exchange.py` decides what two stores send each other, and `network.py`
connects them. The network's modules are loaded only once there has been a `memd pair`.
"""

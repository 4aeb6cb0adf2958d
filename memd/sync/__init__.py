"""One memory across a person's machines. The network side is loaded only once there has been a `memd pair`."""

"""The gRPC links between the devices of the tree: streams, heartbeats, file transfer and TLS."""

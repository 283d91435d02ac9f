"""gRPC: what the three services share, and a client for each."""

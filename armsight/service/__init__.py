"""The gRPC server with its two services, the client, and the log of events."""

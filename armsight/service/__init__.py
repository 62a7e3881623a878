"""The gRPC server, its client and the predicate log."""

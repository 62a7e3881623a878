"""The project's values as protobuf messages, and back."""

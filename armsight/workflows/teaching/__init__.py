"""Teach: recordings with their joint logs become a station."""

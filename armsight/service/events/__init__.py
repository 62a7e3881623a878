"""The durable log of predicates and faults, in SQLite."""

"""From postures to predicates: the ARSOM."""

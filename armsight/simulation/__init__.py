"""Simulated worlds: the built-in arms and cells, their motion, and pictures of them."""

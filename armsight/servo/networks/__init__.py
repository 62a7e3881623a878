"""Small networks: trained in torch, and run in NumPy so that a control loop needs no torch."""

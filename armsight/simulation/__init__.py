"""Built-in arms, programmes and pictures."""

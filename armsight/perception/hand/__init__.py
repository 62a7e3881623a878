"""Look closely at the hand: how far it is open, and whether anything lies between its fingers."""

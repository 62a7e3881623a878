"""The ways in which a log may be meant, such as degrees, or shares of a range. `guess` ranks them."""

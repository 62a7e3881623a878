"""What teach learns of a cell's looks. Only this part of perception needs torch."""

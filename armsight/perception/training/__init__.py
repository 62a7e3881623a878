"""Learn the perception model from frames with known joints. Only this part of perception needs torch."""

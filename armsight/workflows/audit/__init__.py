"""Audit a whole data set: group its episodes, teach, watch, and judge each against the rest."""

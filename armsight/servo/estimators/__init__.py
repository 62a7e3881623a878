"""Online estimators of the map from joint velocity to feature velocity."""

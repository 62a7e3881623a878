"""Visual servoing: controllers, predictors and targets."""

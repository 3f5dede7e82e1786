"""Reading and saving predictions. Each task defines its own `PredictionFormat`."""

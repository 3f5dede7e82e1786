"""Time series and speech."""

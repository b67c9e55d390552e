"""Gates between a challenger and production. Each may be read as often as one likes."""

"""The scheduling rules, as pure functions that take `now`. Nothing here imports Django."""

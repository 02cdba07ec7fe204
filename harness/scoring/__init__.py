"""From predictions and references to scores. `callmark score` and the leaderboards share this code."""

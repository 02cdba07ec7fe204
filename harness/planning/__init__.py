"""From a data set to the jobs of a system, and from their outcomes to the tables that are stored."""

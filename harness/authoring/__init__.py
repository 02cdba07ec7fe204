"""Help for people who write a system: a starter file, and a check of the contract."""

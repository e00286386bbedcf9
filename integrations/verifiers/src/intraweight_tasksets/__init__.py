"""What the three tasksets share. Verifiers finds each by its own top-level module."""

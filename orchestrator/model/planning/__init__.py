"""The parts of the keyword planner."""

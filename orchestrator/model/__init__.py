"""What answers a turn: an LLM through LiteLLM, or the keyword planner."""

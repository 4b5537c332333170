"""The system prompts, and the keyword planner's phrases."""

from prompts.system import system_prompt

__all__ = ["system_prompt"]

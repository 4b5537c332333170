"""The system prompts, and the keyword planner's phrases."""

from prompts.notes import approval_note
from prompts.system import system_prompt

__all__ = ["approval_note", "system_prompt"]

"""The audit log's settings."""

from pydantic import BaseModel, Field


class RetentionConfig(BaseModel):
    audit_retention_days: int = Field(default=3 * 365 + 1, ge=1, le=36_500)
    transcript_retention_days: int = Field(default=365, ge=1, le=36_500)

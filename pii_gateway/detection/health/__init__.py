"""Conditions, drugs, procedures, test results and care providers."""

"""Starts and tunes each system under test."""

"""Runs, the rules, and the policy that turns candidates into lists."""

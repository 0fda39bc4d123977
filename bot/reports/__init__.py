"""Pure Markdown for people: pull requests, issues and verdicts."""

"""The one-page report and its charts."""

"""The one error for bad input."""


class InputError(ValueError):
    """Problems that the user can fix. Each names the file, the column or key, and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)

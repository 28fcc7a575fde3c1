"""The one exception that means the user's input is at fault."""


class InputError(ValueError):
    """Bad input. The message is one paragraph: the place (file, row, column), the cause, the fix."""

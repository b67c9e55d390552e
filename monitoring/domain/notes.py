"""What a person says with an action, for the audit trail."""

from monitoring.domain.errors import InputError

LONGEST_NOTE = 10_000


def checked_note(note: str) -> str:
    if len(note) > LONGEST_NOTE or "\0" in note:
        raise InputError(f"a note is plain text of at most {LONGEST_NOTE:,} characters; link to the rest")
    return note

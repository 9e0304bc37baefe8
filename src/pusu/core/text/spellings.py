"""A token's spelling is kept only to be shown, so a long one is cut short."""

SPELLING_BYTES = 32
SPELLING_TYPE = f"S{SPELLING_BYTES}"


def show_token(spelling: bytes) -> str:
    text = " ".join(spelling.decode(errors="ignore").split())
    return text + "…" if len(spelling) >= SPELLING_BYTES else text

"""Text for logs."""


def without_commands(text: str) -> str:
    """Text for a CI log, where a line that starts with `::`, or holds `##[`, is a command."""
    if "::" not in text and "##" not in text:
        return text
    text = text.replace("##[", "## [").replace("##vso[", "## vso[")
    return "\n".join(
        line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line
        for line in text.split("\n")
    )

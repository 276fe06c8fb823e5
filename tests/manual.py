"""The examples in the manual's pages."""

import re


def blocks(text, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)


def commands(text, start):
    lines = (line.strip() for block in blocks(text, "sh") for line in block.splitlines())
    return [line for line in lines if line.startswith(start)]

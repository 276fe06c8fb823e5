"""What the pixel check answers."""

from typing import Literal, NamedTuple

from haarpoon.results import Verdict

Source = Literal["a", "b", "either"] | None


class Check(NamedTuple):
    """`source` names the file that may stand in for the other. With None, both must stay."""

    verdict: Verdict
    source: Source
    reason: str

    def swapped(self) -> "Check":
        """The same finding, with the two files' places exchanged."""
        if self.source in ("a", "b"):
            return self._replace(source="a" if self.source == "b" else "b")
        return self


OUT_OF_MEMORY = Check("unchecked", None, "there is not enough memory to compare them")
EDITED = Check("edited", None, "the pixels differ")

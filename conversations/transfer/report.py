"""What an import did, and what it left out."""

from dataclasses import dataclass, field

from conversations.transfer import limits
from tools.storable import storable


@dataclass
class Report:
    added: int = 0
    extended: int = 0
    unchanged: int = 0
    assistants: int = 0
    omission_count: int = 0
    omissions: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of where and what."""

    def omit(self, where: str, what: str) -> None:
        self.omission_count += 1
        if len(self.omissions) < limits.LISTED_OMISSIONS:
            self.omissions.append((storable(where[:100]), storable(what[:400])))

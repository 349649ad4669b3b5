"""The sizes above which input is refused. The topology sets them under `limits`."""

from msgspec import Struct

from .failure import Fault


class Limits(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    file_bytes: int = 2 << 30
    command_bytes: int = 64 << 20
    command_depth: int = 256
    pages: int = 20_000
    megapixels: int = 500
    archive_depth: int = 8
    archive_parts: int = 10_000
    unpacked_bytes: int = 8 << 30
    waiting_jobs: int = 1_000_000

    def enforce(self, limit: str, amount: float, what: str) -> None:
        """Raises a `Fault` about `what` if `amount` is above the field named `limit`."""
        if amount > (most := getattr(self, limit)):
            name = limit.replace("_", "-")
            raise Fault(
                "limit-exceeded",
                f"{what} is past the limit '{name}' of {most:,}.",
                f"Send less, or raise limits.{name} in the topology.",
            )

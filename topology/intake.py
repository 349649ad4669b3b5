from msgspec import Struct


class IntakeSection(Struct, frozen=True):
    pass

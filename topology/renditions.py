from msgspec import Struct


class RenditionsSection(Struct, frozen=True):
    pass

"""Returns its input unchanged. It is for health checks and load tests."""

import time
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from ...model.document import Document
from ...model.function import Function, Operation, Params, Work


class ProbeParams(Params, frozen=True):
    sleep: Annotated[float, Meta(ge=0, le=86_400, description="Seconds for which to hold the slot.")] = 0


def probe(documents: Sequence[Document], params: ProbeParams, work: Work) -> Sequence[Document]:
    if params.sleep:
        time.sleep(params.sleep)
    return documents


FUNCTION = Function(
    "probe",
    (Operation("probe", f"{__name__}:probe", ProbeParams, whole=True, pure=False, effects="none", needs_input=False),),
)

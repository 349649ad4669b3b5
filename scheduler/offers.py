"""Works out what a logical device offers its parent: its own flows, and whatever its children offer."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..model.flow import Flow
from ..model.messages import Offer
from .pools import offer_kind


def offers_to_parent(flows: Mapping[str, Flow], labels: frozenset[str], child_offers: list[Offer]) -> list[Offer]:
    merged: dict[object, Offer] = {}
    for offer in child_offers:
        if operations := tuple(name for name in offer.operations if name not in flows):
            offer = replace(offer, operations=operations, spare_slots=0, queues=True)
            if same := merged.get(offer_kind(offer)):
                offer = replace(offer, slots=offer.slots + same.slots, credit=offer.credit + same.credit)
            merged[offer_kind(offer)] = offer
    own = (_flow_offer(name, flow, labels, child_offers) for name, flow in flows.items())
    return [*merged.values(), *(offer for offer in own if offer)]


def _flow_offer(name: str, flow: Flow, labels: frozenset[str], child_offers: list[Offer]) -> Offer | None:
    by_stage = [
        [offer for offer in child_offers if {stage.run, stage.fallback} & {*offer.operations}] for stage in flow.stages
    ]
    # A stage with a rule may never be needed, so the flow is offered even if no child can do that stage.
    if not any(by_stage) or not all(offers or stage.when for stage, offers in zip(flow.stages, by_stage, strict=True)):
        return None
    used = [offer for offers in by_stage for offer in offers]
    slots = max(1, *(sum(offer.slots for offer in offers) for offers in by_stage))
    credit = max(sum(offer.credit for offer in offers) for offers in by_stage)
    language_sets = [offer.languages for offer in used if offer.languages is not None and not offer.missing]
    return Offer(
        operations=(name,),
        slots=slots,
        credit=2 * credit + 2,  # This keeps every stage busy, and lets a small job in beside large ones.
        labels=labels,
        languages=frozenset[str]().union(*language_sets) if language_sets else None,
        language_packages=next((offer.language_packages for offer in used if offer.language_packages), None),
        version=" ".join(sorted({version for offer in used for version in offer.version.split()})),
        queues=True,
    )

"""What a section cannot check by itself: that the flows, sources and parameters that it names are there."""

from collections.abc import Mapping

from ..model.command import JobParams
from ..model.failure import suggest
from .flows import Signature
from .intake import FolderSection, IntakeSection
from .parameters import parameters_of
from .reader import Located
from .schema import TopologySection


def check_intakes(declared: TopologySection, commands: Mapping[str, Signature], top: Located) -> None:
    for number, section in enumerate(declared.intake):
        node = top.at("intake", number)
        if any(section.requester == earlier.requester for earlier in declared.intake[:number]):
            node.refuse(f"Two intakes would both be '{section.requester}'.", "Give one of them a 'name'.")
        if isinstance(section, FolderSection):
            if section.path == node.file.parent.resolve():
                problem = "The jobs folder is the topology's own, whose files would be taken as inputs and removed."
                node.at("path").refuse(problem, "Name a folder for nothing else, such as ./jobs.")
        else:
            granted = [name for name, source in declared.sources.items() if section.project in source.projects]
            if section.source not in granted:
                problem = f"The project '{section.project}' has no source '{section.source}'."
                node.at("source").refuse(problem, suggest(section.source, granted))
        for flow in section.flows:
            if flow not in commands:
                node.at("flow").refuse(f"There is no flow '{flow}'.", suggest(flow, commands))
        _check_params(section, commands, node)


def _check_params(section: IntakeSection, commands: Mapping[str, Signature], node: Located) -> None:
    """Or every input would be refused, one by one."""
    known = {name: parameter for flow in section.flows for name, parameter in commands[flow].parameters.items()}
    if isinstance(section, FolderSection):
        known |= parameters_of(JobParams)
    for name, text in section.params.items():
        place = node.at("params", name)
        if name not in known:
            place.refuse(f"Its jobs have no parameter '{name}'.", suggest(name, known))
        if text.strip():
            with place.blamed():
                known[name].read(name, text)


def check_text_sources(declared: TopologySection, top: Located) -> None:
    sources = declared.sources
    for name, asked in declared.renditions.text_sources.items():
        place = top.at("renditions", "text-sources", name)
        for each in name, *asked:
            if each not in sources:
                place.refuse(f"There is no source '{each}'.", suggest(each, sources))
            if lacking := sorted(set(sources[name].projects) - set(sources[each].projects)):
                place.refuse(f"'{each}' does not serve the project '{lacking[0]}', as '{name}' does.", "Add it there.")

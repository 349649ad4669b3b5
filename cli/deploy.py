"""`oakgall deploy`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..model.failure import Fault
from .options import TopologyFile

app = typer.Typer()


@app.command()
def deploy(
    topology: TopologyFile,
    image: Annotated[
        str, typer.Option(description="The image, built from deploy/Dockerfile.", show_default="oakgall:VERSION")
    ] = "",
    name: Annotated[str, typer.Option(description="The prefix of all object names.")] = "oakgall",
    storage: Annotated[
        str,
        typer.Option(
            description="An s3://… store. With it, the controller gets a standby and needs PostgreSQL.",
            show_default="a volume",
        ),
    ] = "",
    max_replicas: Annotated[int, typer.Option(ge=1, description="The most replicas that a host may scale to.")] = 10,
    service_account: Annotated[
        str, typer.Option(description="An existing service account for all pods.", show_default="the namespace's")
    ] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", description="Write to this file, not to standard output.")
    ] = None,
) -> None:
    """Write Kubernetes manifests for a topology. They contain the hosts' private keys."""
    from importlib.metadata import version

    from .host.reload import read_topology
    from .kubernetes.manifests import Manifests
    from .kubernetes.pod import tree_service

    checked = read_topology(topology)
    for host in checked.hosts:
        service = tree_service(name, host, storage)
        if not re.fullmatch(r"[a-z][a-z0-9-]{0,62}", service) or name.endswith("-"):
            remedy = "Use a short --name of lower-case letters, digits and '-'."
            raise Fault("bad-option", f"Kubernetes cannot name a service '{service}'.", remedy)
    if service_account and not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", service_account):
        remedy = "Use lower-case letters, digits, '-' and '.'."
        raise Fault("bad-option", f"'{service_account}' is not the name of a service account.", remedy)
    if storage and not storage.startswith("s3://"):
        raise Fault("bad-option", f"Pods cannot share '{storage}'.", "Use s3://…, or leave --storage out.")
    image = image or f"oakgall:{version('oakgall')}"
    manifests = Manifests(
        checked, name=name, image=image, storage=storage, max_replicas=max_replicas, service_account=service_account
    )
    text = manifests.text()
    if output:
        try:
            output.touch(0o600)
            output.chmod(0o600)
            output.write_text(text)
        except OSError as error:
            raise Fault("bad-option", f"Cannot write {output}: {error.strerror}.", "Choose another file.") from None
    else:
        sys.stdout.write(text)
    print(*manifests.manual_steps(), sep="\n", file=sys.stderr)

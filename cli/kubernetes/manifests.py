"""Builds a deployment for each host of a topology, with the services, secrets and autoscalers that it needs."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ...messenger import certificates
from ...messenger.network import certificate_folder, parent_hosts
from ...topology.tree import MAIN_HOST, Topology
from ..host.reload import issue_certificates
from .pod import CERTIFICATES, HTTP_PORT, TREE_PORT, Object, Pod, labels, tree_service
from .portable import PlainDumper, PortableTopology


class Manifests:
    def __init__(
        self, topology: Topology, *, name: str, image: str, storage: str, max_replicas: int, service_account: str
    ) -> None:
        self._topology = topology
        self._name = name
        self._storage = storage
        self._max_replicas = max_replicas
        hosts = {
            host: {"address": f"{tree_service(name, host, storage)}:{TREE_PORT}", "listen": f"0.0.0.0:{TREE_PORT}"}
            for host in sorted(parent_hosts(topology))
        }
        portable = PortableTopology(topology, {"hosts": hosts, "certificates": CERTIFICATES})
        self._pods = [Pod(portable, name, host, image, storage, service_account) for host in topology.hosts]
        self._files = portable.files()

    def text(self) -> str:
        return yaml.dump_all(self._objects(), Dumper=_Dumper, sort_keys=False, allow_unicode=True)

    def manual_steps(self) -> Iterator[str]:
        keys = sorted({key for pod in self._pods for key in pod.secret_keys()})
        yield f"Create the secret '{self._name}' with the keys {', '.join(keys)}."
        if self._storage:
            yield f"Create the secret '{self._name}-storage' with the AWS_ variables, unless the pods have a role."
        if re.search(r'^ *-? *(type: "folder"|url: "sqlite:)', self._files["topology.yaml"], re.MULTILINE):
            yield "The topology names local folders or files: mount volumes for them, at absolute paths."

    def _objects(self) -> Iterator[Object]:
        yield self._object("v1", "ConfigMap", self._name, data=self._files)
        yield self._service(self._name, MAIN_HOST, {"name": "http", "port": HTTP_PORT})
        if not self._storage:
            claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "50Gi"}}}
            yield self._object("v1", "PersistentVolumeClaim", self._name, spec=claim)
        if len(self._pods) > 1:
            issue_certificates(self._topology)
        for pod in self._pods:
            yield from self._objects_of(pod)

    def _objects_of(self, pod: Pod) -> Iterator[Object]:
        if pod.has_remote_children or pod.has_standby:
            # A standby is ready but its tree's port is closed, so children must learn every controller's address.
            headless = {"clusterIP": "None", "publishNotReadyAddresses": True} if pod.has_standby else {}
            yield self._service(pod.tree_service, pod.host, {"name": "tree", "port": TREE_PORT}, **headless)
        tls = self._tls_files(pod.host) if len(self._pods) > 1 else {}
        if tls:
            yield self._object("v1", "Secret", f"{pod.name}-tls", data=tls)
        # The checksum makes a changed topology or certificate restart the pods.
        checksum = {"checksum/config": hashlib.sha256(repr((self._files, tls)).encode()).hexdigest()}
        template = {"metadata": {"labels": pod.labels, "annotations": checksum}, "spec": pod.spec()}
        selector = {"selector": {"matchLabels": pod.labels}}
        deployment: Object = {**selector, "template": template}
        if pod.host == MAIN_HOST or pod.has_remote_children:  # No children would connect to a replica of a parent.
            replicas = 2 if pod.has_standby else 1
            # Old and new pods never run together, so that no standby takes over with an outdated topology.
            deployment = {"replicas": replicas, "strategy": {"type": "Recreate"}, **deployment}
        else:
            yield self._object("policy/v1", "PodDisruptionBudget", pod.name, spec={"maxUnavailable": 1, **selector})
            yield self._object("autoscaling/v2", "HorizontalPodAutoscaler", pod.name, spec=self._autoscaler(pod))
        yield self._object("apps/v1", "Deployment", pod.name, spec=deployment)

    def _object(self, version: str, kind: str, name: str, **body: Any) -> Object:
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": labels(self._name)}, **body}

    def _service(self, name: str, host: str, port: Object, **more: Any) -> Object:
        return self._object("v1", "Service", name, spec={"selector": labels(self._name, host), "ports": [port], **more})

    def _tls_files(self, host: str) -> dict[str, str]:
        folder = certificate_folder(self._topology)
        identity = certificates.read(folder, host)
        files = {"ca.pem": identity.authority, f"{host}.key": identity.key, f"{host}.pem": identity.certificate}
        if certificates.revoked_keys(folder):
            files[certificates.REVOKED] = (folder / certificates.REVOKED).read_bytes()
        return {name: base64.b64encode(content).decode() for name, content in files.items()}

    def _autoscaler(self, pod: Pod) -> Object:
        selector = {
            "matchExpressions": [{"key": "operation", "operator": "In", "values": self._queued_operations(pod)}]
        }
        queue = {
            "metric": {"name": "oakgall_queue_depth", "selector": selector},
            "target": {"type": "AverageValue", "averageValue": str(sum(pod.slots))},
        }
        return {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": pod.name},
            "minReplicas": 1,
            "maxReplicas": self._max_replicas,
            "metrics": [{"type": "External", "external": queue}],
        }

    def _queued_operations(self, pod: Pod) -> list[str]:
        """Returns the operations whose queues hold the pod's work, including the sub-flows that lead to it."""
        own = {operation for leaf in pod.leaves for operation in leaf.offers}
        operations: set[str] = set()
        for _, device in self._topology.root.edges():
            if any(f"{leaf.path}/".startswith(f"{device.path}/") for leaf in pod.leaves):
                operations.update(name for name, signature in device.offers.items() if signature.leaves & own)
        return sorted(operations)


class _Dumper(PlainDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return yaml.ScalarNode(tag, value, style="|" if "\n" in value else style)

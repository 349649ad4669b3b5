"""The Kubernetes objects for a topology: a deployment for each host, and what those need around them."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ..messenger import certificates
from ..messenger.health import READY
from ..messenger.network import certificate_folder, parent_hosts
from ..topology.reader import VARIABLE
from ..topology.tree import MAIN_HOST, Device, Topology
from .portable import Portable
from .topologies import certify

Object = dict[str, Any]

_HTTP, _TREE, _HEALTH = 8420, 7400, 7399
_CONFIG, _TLS, _DATA = "/etc/oakgall", "/etc/oakgall-tls", "/var/lib/oakgall"
_USER = 10001


class Manifests:
    def __init__(self, topology: Topology, name: str, image: str, storage: str, max_replicas: int) -> None:
        self._topology = topology
        self._name = name
        self._image = image
        self._storage = storage
        self._max_replicas = max_replicas
        self._dialled = sorted(parent_hosts(topology))
        hosts = {host: {"address": f"{name}-{host}:{_TREE}", "listen": f"0.0.0.0:{_TREE}"} for host in self._dialled}
        self._portable = Portable(topology, {"hosts": hosts, "certificates": _TLS})
        self._files = {"topology.yaml": self._portable.text()}
        for module in sorted(topology.file.parent.glob("*.py")):  # Those that custom steps name.
            if f'"{module.stem}:' in self._files["topology.yaml"]:
                self._files[module.name] = module.read_text()

    def text(self) -> str:
        return yaml.dump_all(self._objects(), Dumper=_Dumper, sort_keys=False, allow_unicode=True)

    def to_do(self) -> Iterator[str]:
        keys = sorted({key for host in self._topology.hosts for key in self._secret_keys(host)})
        yield f"Create the secret '{self._name}' with the keys {', '.join(keys)}."
        if self._storage:
            yield f"Create the secret '{self._name}-storage' with the AWS_ variables, unless the pods have a role."
        if re.search(r'^ *-? *(type: "folder"|url: "sqlite:)', self._files["topology.yaml"], re.MULTILINE):
            yield "The topology names local folders or files: mount volumes for them, at absolute paths."

    def _objects(self) -> Iterator[Object]:
        yield self._object("v1", "ConfigMap", self._name, data=self._files)
        yield self._service(self._name, MAIN_HOST, "http", _HTTP)
        yield from (self._service(f"{self._name}-{host}", host, "tree", _TREE) for host in self._dialled)
        if not self._storage:
            claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "50Gi"}}}
            yield self._object("v1", "PersistentVolumeClaim", self._name, spec=claim)
        if self._dialled:
            certify(self._topology)
        for host in self._topology.hosts:
            name, identity = f"{self._name}-{host}", self._identity(host)
            if identity:
                yield self._object("v1", "Secret", f"{name}-tls", data=identity)
            yield self._object("apps/v1", "Deployment", name, spec=self._deployment(host, identity))
            if self._scales(host):
                budget = {"maxUnavailable": 1, "selector": {"matchLabels": self._labels(host)}}
                yield self._object("policy/v1", "PodDisruptionBudget", name, spec=budget)
                yield self._object("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=self._autoscaler(host))

    def _object(self, version: str, kind: str, name: str, **body: Any) -> Object:
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": self._labels()}, **body}

    def _labels(self, host: str = "") -> dict[str, str]:
        labels = {"name": "oakgall", "instance": self._name, "component": host}
        return {f"app.kubernetes.io/{key}": value for key, value in labels.items() if value}

    def _service(self, name: str, host: str, port_name: str, port: int) -> Object:
        ports = [{"name": port_name, "port": port}]
        return self._object("v1", "Service", name, spec={"selector": self._labels(host), "ports": ports})

    def _identity(self, host: str) -> dict[str, str]:
        if not self._dialled:
            return {}
        files = certificates.read(certificate_folder(self._topology), host)
        names = "ca.pem", f"{host}.key", f"{host}.pem"
        return {name: base64.b64encode(content).decode() for name, content in zip(names, files, strict=True)}

    def _scales(self, host: str) -> bool:
        """A replica of a host that others dial would get no children of its own."""
        return host != MAIN_HOST and host not in self._dialled

    def _leaves(self, host: str) -> list[Device]:
        return [device for _, device in self._topology.root.edges() if device.function and device.host == host]

    def _secret_keys(self, host: str) -> set[str]:
        """Each host gets only the secrets that it uses."""
        trusted = any(leaf.function and leaf.function.trusted for leaf in self._leaves(host))
        text = self._portable.text("sources", "targets") if trusted else ""
        if host != MAIN_HOST:
            return set(VARIABLE.findall(text))
        text += self._portable.text("callbacks", "intake", "renditions")
        return {*VARIABLE.findall(text), "OAKGALL_TOKEN", *(["OAKGALL_DATABASE"] if self._storage else [])}

    def _deployment(self, host: str, identity: dict[str, str]) -> Object:
        claimed = host == MAIN_HOST and not self._storage
        volumes: dict[str, tuple[str, Object]] = {
            "topology": (_CONFIG, {"configMap": {"name": self._name}}),
            "data": (_DATA, {"persistentVolumeClaim": {"claimName": self._name}} if claimed else {"emptyDir": {}}),
            "tmp": ("/tmp", {"emptyDir": {}}),
        }
        if identity:
            volumes["tls"] = _TLS, {"secret": {"secretName": f"{self._name}-{host}-tls", "defaultMode": 0o440}}
        mounts = [{"name": name, "mountPath": path} for name, (path, _) in volumes.items()]
        apart = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        pod: Object = {
            "terminationGracePeriodSeconds": round(self._topology.drain) + 15,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": _USER,
                "fsGroup": _USER,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "topologySpreadConstraints": [apart | {"labelSelector": {"matchLabels": self._labels(host)}}],
            "containers": [self._container(host) | {"volumeMounts": mounts}],
            "volumes": [{"name": name, **source} for name, (_, source) in volumes.items()],
        }
        # So that applying a changed topology or certificate restarts the pods.
        checksum = {"checksum/config": hashlib.sha256(repr((self._files, identity)).encode()).hexdigest()}
        template = {"metadata": {"labels": self._labels(host), "annotations": checksum}, "spec": pod}
        spec = {"selector": {"matchLabels": self._labels(host)}, "template": template}
        if self._scales(host):
            return spec
        # A new controller is not ready until the old one has gone, so a rolling update would never end.
        return {"replicas": 2 if host == MAIN_HOST and self._storage else 1, "strategy": {"type": "Recreate"}, **spec}

    def _container(self, host: str) -> Object:
        ports = {"health": _HEALTH} | ({"tree": _TREE} if host in self._dialled else {})
        if host == MAIN_HOST:
            ports["http"] = _HTTP
            arguments = ["up", f"{_CONFIG}/topology.yaml", "--http", f"0.0.0.0:{_HTTP}"]
            ready = {"httpGet": {"path": "/readyz", "port": _HTTP}}
        else:
            arguments = ["join", f"{_CONFIG}/topology.yaml", "--host", host]
            ready = {"grpc": {"port": _HEALTH, "service": READY}}
        alive = {"grpc": {"port": _HEALTH}, "timeoutSeconds": 5}
        env: list[Object] = [
            {"name": key, "valueFrom": {"secretKeyRef": {"name": self._name, "key": key}}}
            for key in sorted(self._secret_keys(host))
        ]
        shared = [{"name": "OAKGALL_STORAGE", "value": self._storage}] if self._storage else []
        return {
            "name": "oakgall",
            "image": self._image,
            "args": [*arguments, "--data", _DATA, "--health", f"0.0.0.0:{_HEALTH}"],
            "env": env + shared,
            "envFrom": [{"secretRef": {"name": f"{self._name}-storage", "optional": True}}] if self._storage else [],
            "ports": [{"name": name, "containerPort": port} for name, port in ports.items()],
            "startupProbe": alive | {"periodSeconds": 1, "failureThreshold": 120},
            "livenessProbe": alive | {"periodSeconds": 10, "failureThreshold": 6},
            "readinessProbe": ready | {"periodSeconds": 1, "timeoutSeconds": 2, "failureThreshold": 2},
            "resources": self._resources(host),
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }

    def _resources(self, host: str) -> Object:
        """The limits leave room for every engine at its cap, so that its device kills it before the kernel does."""
        leaves = [
            (self._portable.slots[leaf.path], leaf.function.memory) for leaf in self._leaves(host) if leaf.function
        ]
        slots, own = [count for count, _ in leaves], 1024 if host == MAIN_HOST else 256
        caps = sum(count * memory for count, memory in leaves) >> 20
        return {
            "requests": {"cpu": str(max(slots, default=1)), "memory": f"{own + min(caps, 256 * sum(slots))}Mi"},
            "limits": {"cpu": str(sum(slots) + 1), "memory": f"{2 * own + caps}Mi"},
        }

    def _autoscaler(self, host: str) -> Object:
        """Work waits high in the tree, under the name of whatever sub-flow leads to the host's own operations."""
        own = {operation for leaf in self._leaves(host) for operation in leaf.offers}
        edges = self._topology.root.edges()
        above = (each for _, each in edges if host in (each.host, *(child.host for _, child in each.edges())))
        operations = {name for device in above for name, each in device.offers.items() if each.leaves & own}
        selector = {"matchExpressions": [{"key": "operation", "operator": "In", "values": sorted(operations)}]}
        slots = sum(self._portable.slots[leaf.path] for leaf in self._leaves(host))
        queue = {
            "metric": {"name": "oakgall_queue_depth", "selector": selector},
            "target": {"type": "AverageValue", "averageValue": str(slots)},
        }
        return {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": f"{self._name}-{host}"},
            "minReplicas": 1,
            "maxReplicas": self._max_replicas,
            "metrics": [{"type": "External", "external": queue}],
        }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return yaml.ScalarNode(tag, value, style="|" if "\n" in value else style)

"""The Kubernetes pod that runs one host."""

from dataclasses import dataclass
from typing import Any

from ...messenger.health import READY
from ...messenger.network import parent_hosts
from ...topology.reader import VARIABLE
from ...topology.tree import MAIN_HOST, Device
from .portable import PortableTopology

Object = dict[str, Any]

HTTP_PORT, TREE_PORT, _HEALTH_PORT = 8420, 7400, 7399
_CONFIG, CERTIFICATES, _DATA = "/etc/oakgall", "/etc/oakgall-tls", "/var/lib/oakgall"
_USER = 10001


def labels(instance: str, host: str = "") -> dict[str, str]:
    named = {"name": "oakgall", "instance": instance, "component": host}
    return {f"app.kubernetes.io/{key}": value for key, value in named.items() if value}


def tree_service(instance: str, host: str, storage: str) -> str:
    """Returns the name of the service through which children reach a host. With a standby it lists both pods."""
    return f"{instance}-{host}-pods" if host == MAIN_HOST and storage else f"{instance}-{host}"


@dataclass(frozen=True)
class Pod:
    portable: PortableTopology
    instance: str
    """The prefix of all object names."""
    host: str
    image: str
    storage: str
    service_account: str

    @property
    def name(self) -> str:
        return f"{self.instance}-{self.host}"

    @property
    def labels(self) -> dict[str, str]:
        return labels(self.instance, self.host)

    @property
    def has_standby(self) -> bool:
        return self.host == MAIN_HOST and bool(self.storage)

    @property
    def tree_service(self) -> str:
        return tree_service(self.instance, self.host, self.storage)

    @property
    def has_remote_children(self) -> bool:
        return self.host in parent_hosts(self.portable.topology)

    @property
    def leaves(self) -> list[Device]:
        return [leaf for _, leaf in self.portable.topology.root.edges() if leaf.function and leaf.host == self.host]

    @property
    def slots(self) -> list[int]:
        return [self.portable.slots[leaf.path] for leaf in self.leaves]

    def secret_keys(self) -> set[str]:
        """Returns the names of the secrets that this host uses. It is given no others."""
        keys: set[str] = set()
        if any(leaf.function and leaf.function.trusted for leaf in self.leaves):
            keys.update(VARIABLE.findall(self.portable.text("sources", "targets")))
        if self.host == MAIN_HOST:
            keys.update(VARIABLE.findall(self.portable.text("callbacks", "intake", "renditions")))
            keys.update(["OAKGALL_TOKEN", "OAKGALL_DATABASE"] if self.storage else ["OAKGALL_TOKEN"])
        return keys

    def spec(self) -> Object:
        volumes = self._volumes()
        mounts = [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()]
        apart = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        return {
            "terminationGracePeriodSeconds": round(self.portable.topology.declared.drain) + 15,
            **({"serviceAccountName": self.service_account} if self.service_account else {}),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": _USER,
                "runAsGroup": _USER,
                "fsGroup": _USER,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "topologySpreadConstraints": [apart | {"labelSelector": {"matchLabels": self.labels}}],
            "containers": [self._container() | {"volumeMounts": mounts}],
            "volumes": list(volumes.values()),
        }

    def _volumes(self) -> dict[str, Object]:
        """Returns the volumes by their mount paths."""
        volumes: dict[str, Object] = {
            _CONFIG: {"name": "topology", "configMap": {"name": self.instance}},
            _DATA: {"name": "data", "emptyDir": {}},
            "/tmp": {"name": "tmp", "emptyDir": {}},
        }
        if self.host == MAIN_HOST and not self.storage:
            volumes[_DATA] = {"name": "data", "persistentVolumeClaim": {"claimName": self.instance}}
        if parent_hosts(self.portable.topology):
            volumes[CERTIFICATES] = {"name": "tls", "secret": {"secretName": f"{self.name}-tls", "defaultMode": 0o440}}
        return volumes

    def _container(self) -> Object:
        ports = {"health": _HEALTH_PORT} | ({"tree": TREE_PORT} if self.has_remote_children else {})
        if self.host == MAIN_HOST:
            ports["http"] = HTTP_PORT
            arguments = ["up", f"{_CONFIG}/topology.yaml", "--http", f"0.0.0.0:{HTTP_PORT}"]
            arguments += ["--peers", self.tree_service] if self.has_standby else []
            ready = {"httpGet": {"path": "/readyz", "port": HTTP_PORT}}
        else:
            arguments = ["join", f"{_CONFIG}/topology.yaml", "--host", self.host]
            ready = {"grpc": {"port": _HEALTH_PORT, "service": READY}}
        alive = {"grpc": {"port": _HEALTH_PORT}, "timeoutSeconds": 5}
        return {
            "name": "oakgall",
            "image": self.image,
            "args": [*arguments, "--data", _DATA, "--health", f"0.0.0.0:{_HEALTH_PORT}"],
            **self._environment(),
            "ports": [{"name": name, "containerPort": port} for name, port in ports.items()],
            "startupProbe": alive | {"periodSeconds": 1, "failureThreshold": 120},
            "livenessProbe": alive | {"periodSeconds": 10, "failureThreshold": 6},
            "readinessProbe": ready | {"periodSeconds": 1, "timeoutSeconds": 2, "failureThreshold": 2},
            "resources": self._resources(),
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }

    def _environment(self) -> Object:
        secrets: list[Object] = [
            {"name": key, "valueFrom": {"secretKeyRef": {"name": self.instance, "key": key}}}
            for key in sorted(self.secret_keys())
        ]
        if not self.storage:
            return {"env": secrets}
        return {
            "env": [*secrets, {"name": "OAKGALL_STORAGE", "value": self.storage}],
            "envFrom": [{"secretRef": {"name": f"{self.instance}-storage", "optional": True}}],
        }

    def _resources(self) -> Object:
        """The limits leave room for every engine at its cap, so that its device kills it before the kernel does."""
        own_mib = 1024 if self.host == MAIN_HOST else 256
        engines = ((leaf.function, self.portable.slots[leaf.path] + leaf.spare_slots) for leaf in self.leaves)
        caps = (count * function.memory for function, count in engines if function)
        max_mib = sum(caps) >> 20
        usual_mib = min(max_mib, 256 * sum(self.slots))
        return {
            "requests": {"cpu": str(max(self.slots, default=1)), "memory": f"{own_mib + usual_mib}Mi"},
            "limits": {"cpu": str(sum(self.slots) + 1), "memory": f"{2 * own_mib + max_mib}Mi"},
        }

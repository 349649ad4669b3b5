"""Hosts on one bridge, each in a network namespace. The caller is in a namespace of its own, which holds the bridge."""

import json
import subprocess
from collections.abc import Iterable

HUB = "10.77.0.1"


def run(*command: str, within: str | None = None, script: str | None = None) -> str:
    prefix = ["ip", "netns", "exec", within] if within else []
    return subprocess.run([*prefix, *command], input=script, text=True, check=True, stdout=subprocess.PIPE).stdout


class Rack:
    """`services` are loopback ports of the caller. A host reaches them by way of its own loopback."""

    def __init__(self, hosts: list[str], services: Iterable[int]) -> None:
        self.addresses = {host: f"10.77.0.{number}" for number, host in enumerate(hosts, 10)}
        ports = ", ".join(map(str, services))
        links = f"link add name hub type bridge\naddress add {HUB}/24 dev hub\nlink set dev hub up\n"
        for host in hosts:
            links += f"netns add {host}\nlink add name to-{host} type veth peer name wire netns {host}\n"
            links += f"link set dev to-{host} master hub up\n"
        run("ip", "-batch", "-", script=links)
        self._rules(None, f"""
            chain in {{ type nat hook prerouting priority -100; tcp dport {{ {ports} }} dnat to 127.0.0.1; }}
            chain from {{ type nat hook input priority 100; tcp dport {{ {ports} }} snat to 127.0.0.1; }}
        """)  # fmt: skip
        for host, address in self.addresses.items():
            links = f"address add {address}/24 dev wire\nlink set dev wire up\nlink set dev lo up\n"
            run("ip", "-batch", "-", within=host, script=links)
            counters = "".join(
                f'ip daddr {theirs} counter comment "{other}"; '
                for other, theirs in self.addresses.items()
                if other != host
            )
            self._rules(host, f"""
                chain out {{ type nat hook output priority -100; tcp dport {{ {ports} }} dnat to {HUB}; }}
                chain from {{ type nat hook postrouting priority 100; ip daddr {HUB} masquerade; }}
                chain sent {{ type filter hook output priority 0; {counters} }}
                chain cut {{ type filter hook input priority 0; }}
                chain cut-out {{ type filter hook postrouting priority 0; }}
            """)  # fmt: skip

    def cut(self, island: list[str]) -> None:
        """These hosts reach each other and nothing else."""
        ours = ", ".join(self.addresses[host] for host in island)
        for host in island:
            run("nft", f"add rule ip rack cut iifname wire ip saddr != {{ {ours} }} drop", within=host)
            run("nft", f"add rule ip rack cut-out oifname wire ip daddr != {{ {ours} }} drop", within=host)

    def heal(self) -> None:
        for host in self.addresses:
            run("nft", "flush chain ip rack cut; flush chain ip rack cut-out", within=host)

    def traffic(self) -> dict[tuple[str, str], int]:
        """Bytes by sender and receiver, for the pairs that had any."""
        sent = {}
        for host in self.addresses:
            listed = json.loads(run("nft", "--json", "list chain ip rack sent", within=host))["nftables"]
            for rule in (each["rule"] for each in listed if "rule" in each):
                if count := rule["expr"][-1]["counter"]["bytes"]:
                    sent[host, rule["comment"]] = count
        return sent

    def _rules(self, host: str | None, chains: str) -> None:
        run("sysctl", "net.ipv4.conf.all.route_localnet=1", within=host)
        run("nft", "--file", "-", within=host, script=f"table ip rack {{ {chains} }}")

"""Runs the commands that docs/hosts.md gives."""

import pytest

from tests.cluster import Cluster
from tests.hosts.rack import ONE_HOST, has_begun, inputs, results, run_example


@pytest.mark.parametrize("kind", ["SQLite", "PostgreSQL"])
def test_a_backup_of_a_busy_cluster_restores_its_results_and_its_unfinished_jobs(
    kind, request, start_cluster, tmp_path
):
    old, new = ("" if kind == "SQLite" else request.getfixturevalue("postgres").new_database() for _ in range(2))
    cluster = start_cluster(ONE_HOST, env={"OAKGALL_DATABASE": old})
    ended = cluster.run("probe", *(first := inputs(2)))
    going = cluster.run("probe", *(second := inputs(8)), sleep=0.3, mode="async")
    has_begun(cluster, going)
    cluster.steer(going, "pause")
    run_example(f"Back up {kind}", DATA=cluster.data, BACKUP=tmp_path / "backup", OAKGALL_DATABASE=old)

    restored = Cluster(tmp_path / "restored", ONE_HOST, env={"OAKGALL_DATABASE": new})
    run_example(f"Restore {kind}", DATA=restored.data, BACKUP=tmp_path / "backup", OAKGALL_DATABASE=new)
    with restored:
        restored.steer(going, "resume")
        assert (results(restored, ended), results(restored, going)) == (first, second)
    assert results(cluster, ended) == first

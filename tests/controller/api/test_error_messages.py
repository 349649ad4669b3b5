"""Mistakes in a JSON body or a query are explained in our own words, and never in a library's."""

import pytest

WINDOWS, TIMETABLE = "/v1/projects/default/windows", "/v1/projects/default/timetables/a"


@pytest.mark.parametrize(
    ("method", "url", "body", "detail"),
    [
        (
            "PUT",
            WINDOWS,
            {"windows": [{"days": ["mon"], "start": "25:00", "end": "06:00"}]},
            "Window 1: '25:00' is not a time. Use 00:00 to 24:00.",
        ),
        ("PUT", TIMETABLE, {"cron": "0 0 * * *"}, "'command' is missing. Add it."),
        ("PUT", TIMETABLE, {"cron": "61 * * * *", "command": ""}, "'61 * * * *' is not a cron expression"),
        ("GET", "/v1/jobs?before=x", None, "'before' cannot be 'x'. Give a job's id to list the jobs before it."),
        ("GET", "/v1/jobs?limit=0", None, "'limit' cannot be '0'. Give a whole number of at least 1"),
    ],
)
def test_a_mistake_is_explained(cluster, method, url, body, detail):
    response = cluster.http.request(method, url, json=body)
    assert response.status_code == 400 and response.json()["detail"].startswith(detail)

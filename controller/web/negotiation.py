"""Chooses the format of a response from the request's `Accept` header (RFC 9110, section 12.5.1)."""

import re
from functools import lru_cache

_JSON, _XML, _TEXT_XML = _JOB_TYPES = "application/json", "application/xml", "text/xml"
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_WEIGHT = re.compile(r";\s*q\s*=\s*([01]?\.\d+|[01])")


class Accept:
    def __init__(self, header: str) -> None:
        self._weights: dict[str, float] = {}
        for item in _QUOTED.sub("", header.lower()).split(","):
            weight = _WEIGHT.search(item)
            self._weights.setdefault(item.partition(";")[0].strip(), float(weight[1]) if weight else 1)

    @property
    def prefers_json(self) -> bool:
        """Whether to send a job as JSON. That needs a greater weight than XML, or the same weight and JSON named."""
        json, xml = self._weight(_JSON), self._xml_weight()
        return json > xml or (json == xml > 0 and _JSON in self._weights)

    @property
    def accepts_only_job(self) -> bool:
        return {kind for kind, weight in self._weights.items() if weight} in ({_JSON}, {_XML})

    def prefers_job_to(self, media_type: str) -> bool:
        """Whether to send the job instead of a result that has this media type. The result wins a tie."""
        # A caller that names JSON or XML wants the job, except for a browser, which lists XML along with HTML.
        job = max(self._weight(_JSON), 0 if self._weights.get("text/html") else self._xml_weight())
        return job > self._weight("application/octet-stream" if media_type in _JOB_TYPES else media_type)

    def _xml_weight(self) -> float:
        return max(self._weight(_XML), self._weights.get(_TEXT_XML, 0))

    def _weight(self, media_type: str) -> float:
        """Returns the weight of the most specific media range that matches."""
        ranges = media_type, media_type.partition("/")[0] + "/*", "*/*"
        return next((self._weights[each] for each in ranges if each in self._weights), 0)


parse_accept = lru_cache(maxsize=32)(Accept)

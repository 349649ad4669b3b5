"""Connectors to other systems: folders, S3, SQL databases and web services.

A connector is imported when it is first used, because each needs a large library that most processes do not.
"""

from ...model import sources
from .connector import SourceConnector, TargetConnector


def open_source(source: sources.Source) -> SourceConnector:
    match source:
        case sources.FolderSource():
            from .folder import FolderReader

            return FolderReader(source)
        case sources.BucketSource():
            from .s3 import S3Reader

            return S3Reader(source)
        case sources.HttpSource():
            from .http import HttpReader

            return HttpReader(source)
        case sources.SqlSource():
            from .sql import SqlReader

            return SqlReader(source)


def open_target(target: sources.Target) -> TargetConnector:
    match target:
        case sources.FolderTarget():
            from .folder import FolderWriter

            return FolderWriter(target)
        case sources.BucketTarget():
            from .s3 import S3Writer

            return S3Writer(target)

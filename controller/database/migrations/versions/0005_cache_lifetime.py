"""A cache entry records how long it is kept, in place of the kind of rendition that it holds."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.alter_column("cache", "kind", new_column_name="lifetime")
    op.execute(
        "UPDATE cache SET lifetime = CASE"
        " WHEN used IS NULL THEN 'permanent' WHEN lifetime = '' THEN 'retention' ELSE 'until-evicted' END"
    )

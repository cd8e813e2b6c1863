"""The first schema."""

import secrets

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    identity = op.create_table("identity", Column("name", Text, primary_key=True))
    op.bulk_insert(identity, [{"name": secrets.token_hex(8)}])
    op.create_table(
        "submissions",
        Column("token", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("dialect", "language", "state")),
        *(Column(name, Integer, nullable=False) for name in ("version", "tries")),
        *(Column(name, Double, nullable=False) for name in ("created_at", "seen_at")),
        *(Column(name, Double) for name in ("finished_at", "callback_at")),
        *(Column(name, Text) for name in ("verdict", "archive", "key", "fingerprint")),
        Column("callback_tries", Integer),
    )
    op.create_index("by_state", "submissions", ["state", "language", "seen_at"])
    op.create_index("by_end", "submissions", ["finished_at"])
    op.create_index("by_key", "submissions", ["key"], unique=True)
    op.create_index("by_callback", "submissions", ["callback_at"])
    op.create_table(
        "bodies",
        Column(
            "token", Text, ForeignKey("submissions.token", ondelete="CASCADE"), primary_key=True
        ),
        Column("part", Text, primary_key=True),
        Column("json", LargeBinary, nullable=False),
    )
    op.create_table(
        "problems",
        Column("name", Text, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("summary", LargeBinary, nullable=False),
    )
    op.create_table(
        "archives",
        Column("digest", Text, primary_key=True),
        Column("used_at", Double, nullable=False),
        Column("zip", LargeBinary, nullable=False),
    )

"""A finished corpus in the formats of other tools, with one unit of work a shard."""

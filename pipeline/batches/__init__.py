"""What the transforms of `pipeline.beam` do. Worker processes load it, so it imports no Beam."""

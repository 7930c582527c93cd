"""The cases of `gnn`: training steps of PyG models, with and without `accelerate`."""

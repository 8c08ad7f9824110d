"""What every stage of training uses: the loop, the optimiser, snapshots and the SVD."""

"""What a run learns. An objective has the batches, the loss and the measures; the loop the rest."""

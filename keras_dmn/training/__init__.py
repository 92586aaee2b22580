"""What `fit` needs: recipes, the batches of each epoch, callbacks and several devices."""

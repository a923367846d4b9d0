// Keeps the layer from being empty. Delete this file with its first real one.

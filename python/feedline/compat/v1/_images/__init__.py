"""The operations on images, which are [height, width, channels] or batches of those."""

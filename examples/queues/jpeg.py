"""Prints the pixels of the first JPEG file in the current folder."""

import feedline as fl

files = fl.string_input_producer("*.jpg", shuffle=False)
for image in files.read(fl.WholeFileReader()).map(fl.ops.DecodeImage(channels=3)).take(1):
    print(image.tolist())

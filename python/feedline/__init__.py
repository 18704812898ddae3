"""Fast, repeatable batches from TFRecord files, without TensorFlow."""

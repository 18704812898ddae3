"""Prints the pixels of the first JPEG file in the current folder."""

import feedline.compat.v1 as tf

files = tf.train.match_filenames_once("*.jpg")
_, contents = tf.WholeFileReader().read(tf.train.string_input_producer(files, shuffle=False))
image = tf.image.decode_jpeg(contents, channels=3)

with tf.Session() as sess:
    tf.local_variables_initializer().run()
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(coord=coord)
    print(sess.run(image).tolist())
    coord.request_stop()
    coord.join(threads)

"""Crops, normalises and batches 25 images for two epochs: in order, then shuffled."""

import numpy as np

import feedline.compat.v1 as tf

images = tf.cast(np.random.randint(0, 256, (25, 32, 32, 3)), tf.float32)
labels = tf.cast(np.arange(25), tf.int32)


def one_example():
    image, label = tf.train.slice_input_producer([images, labels], num_epochs=2, shuffle=False)
    return [tf.image.per_image_standardization(tf.random_crop(image, [24, 24, 3])), label]


in_order = tf.train.batch(one_example(), batch_size=10, capacity=64)
shuffled = tf.train.shuffle_batch(one_example(), batch_size=10, capacity=64, min_after_dequeue=20)

with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    for batch in in_order, shuffled:
        try:
            while not coord.should_stop():
                image_batch, label_batch = sess.run(batch)
                print(image_batch.shape, label_batch.tolist())
        except tf.errors.OutOfRangeError:
            print("done")
    coord.request_stop()
    coord.join(threads)

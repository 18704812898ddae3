"""Five threads fill a queue. They stop after the first read, and two more live on what is left."""

import feedline.compat.v1 as tf

queue = tf.FIFOQueue(100, "float")
enqueue = queue.enqueue([tf.random_normal([1])])
tf.train.add_queue_runner(tf.train.QueueRunner(queue, [enqueue] * 5))
value = queue.dequeue()

with tf.Session() as sess:
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    for _ in range(3):
        print(sess.run(value))
        coord.request_stop()
        coord.join(threads)

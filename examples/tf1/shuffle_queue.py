"""Ten times, takes a random number from a queue and puts it back one larger."""

import feedline.compat.v1 as tf

queue = tf.RandomShuffleQueue(capacity=4, dtypes="int32", min_after_dequeue=2)
fill = queue.enqueue_many(([0, 10, 6, 8],))
x = queue.dequeue()
put_back = queue.enqueue([x + 1])

with tf.Session() as sess:
    fill.run()
    for _ in range(10):
        value, _ = sess.run([x, put_back])
        print(value)
    sess.run(queue.close())
    print("left:", sum(sess.run(x) for _ in range(4)))

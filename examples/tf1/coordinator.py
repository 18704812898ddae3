"""Five threads work until one of them asks all to stop."""

import random
import threading

import feedline.compat.v1 as tf


def work(coord):
    while not coord.should_stop():
        if random.random() < 0.1:
            coord.request_stop()
        coord.wait_for_stop(0.01)


coord = tf.train.Coordinator()
threads = [threading.Thread(target=work, args=(coord,)) for _ in range(5)]
for thread in threads:
    thread.start()
coord.join(threads)
print("stopped:", sum(not thread.is_alive() for thread in threads))

"""SequenceExamples of differing lengths, batched with little padding.

It writes a small file of them into the current folder first.
"""

import feedline as fl


def clip(speaker: int, length: int) -> fl.SequenceExample:
    frames = [fl.Feature(float_list=fl.FloatList(value=[t, -t])) for t in range(length)]
    label = fl.Feature(int64_list=fl.Int64List(value=[speaker]))
    return fl.SequenceExample(
        context=fl.Features(feature={"speaker": label}),
        feature_lists=fl.FeatureLists(feature_list={"frames": fl.FeatureList(feature=frames)}),
    )


with fl.TFRecordWriter("clips.tfrecord") as writer:
    for speaker, length in enumerate([3, 40, 5, 32]):
        writer.write(clip(speaker, length))

batches = (
    fl.read_tfrecords("clips.tfrecord")
    .parse_sequence_example(
        {"speaker": fl.FixedLenFeature([], "int64")},
        {"frames": fl.FixedLenSequenceFeature([2], "float32")},
    )
    .bucket_by_length("frames", boundaries=[10], batch_sizes=2)
)
for batch in batches:
    print(f"speakers {batch['speaker'].tolist()}, frames {batch['frames'].shape}")

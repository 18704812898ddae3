"""`tf.image`."""

from feedline.compat.v1._image_ops import (
    convert_image_dtype,
    decode_jpeg,
    decode_png,
    per_image_standardization,
    random_brightness,
    random_contrast,
    random_flip_left_right,
    resize_image_with_crop_or_pad,
    resize_images,
)
from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._random_ops import random_crop
from feedline.compat.v1._resize import ResizeMethod

__all__ = [
    "ResizeMethod",
    "convert_image_dtype",
    "decode_jpeg",
    "decode_png",
    "per_image_standardization",
    "random_brightness",
    "random_contrast",
    "random_crop",
    "random_flip_left_right",
    "resize_image_with_crop_or_pad",
    "resize_images",
]

__getattr__ = refuse_other_names("tf.image")

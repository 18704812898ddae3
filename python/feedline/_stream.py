"""The recipe that users build."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from feedline._base import arguments as check
from feedline._base import idioms
from feedline._io.files import Path
from feedline._plan import bucketing
from feedline._plan.node import Node
from feedline._plan.padding import (
    PadValue,
    checked_dynamic_pad,
    checked_pad_side,
    checked_pad_value,
)
from feedline._plan.passes import TODAY
from feedline._plan.stage import Stage
from feedline._plan.stages import batches, filters, joins, maps, order, reading, steps
from feedline._plan.traits import Traits
from feedline._records.features import Features, feature_items
from feedline._records.parsing import example_parser, sequence_specs
from feedline._records.readers import Reader
from feedline._run.feed import Feed
from feedline._run.launch import Options
from feedline._run.processes import WorkerPool
from feedline.ops._followers import Fields, Follower, checked_followers, require_followable
from feedline.ops._image_arguments import number

if TYPE_CHECKING:
    from numpy.random import Generator

    from feedline._sources.row_set import RowSet
    from feedline.ray import Workers

_Keys = str | Sequence[str]
_Collate = Callable[[list[Any]], Any]
MAX_CYCLE_LENGTH = 2**16


class Stream:
    """An immutable recipe for elements. Make one with a source, such as `read_tfrecords`.

    Each method returns a new stream. Nothing runs until it is iterated, and each `iter` starts from
    the beginning. The seed at the source fixes all output, on any number of threads. A callable may
    run on several threads, in another process, twice or never, so it must be free of side effects.

    Examples:
        >>> stream = fl.from_rows(range(10)).filter(lambda x: x % 2).batch(3)
        >>> list(stream)
        [array([1, 3, 5]), array([7, 9])]
    """

    _rules = TODAY  # which a feed follows if no state says otherwise; a loader may set older ones
    _workers: WorkerPool | None = None  # that a loader keeps from one epoch to the next

    def __init__(self, _node: Node) -> None:
        self._node = _node

    def read(self, reader: Reader, *, cycle_length: int = 1, with_origin: bool = False) -> "Stream":
        r"""Reads the named files. It finishes an epoch before it starts the next.

        Args:
            reader: Such as a `TFRecordReader`.
            cycle_length: Takes a record from each of so many files in turn.
            with_origin: Gives dicts of the reader's key, "origin", and the record, "value".

        Examples:
            >>> _ = Path("lines").write_text("a\nb\n")
            >>> list(fl.string_input_producer("lines", num_epochs=1).read(fl.TextLineReader()))
            [b'a', b'b']
        """
        if not isinstance(reader, Reader):
            raise TypeError(f"reader must be a reader such as TFRecordReader(), got {reader!r}")
        cycle = check.integer("cycle_length", cycle_length, 1, MAX_CYCLE_LENGTH)
        return self._then(
            reading.Read(reader=reader, cycle_length=cycle, with_origin=bool(with_origin))
        )

    def parse_example(
        self, features: Features | None = None, *, key: str | None = None
    ) -> "Stream":
        """Parses each element as an Example, or puts the features in place of its entry `key`.

        Args:
            features: A spec for each key. Without them, each feature is a 1-D array of its kind.
            key: The key path of the record, if the element is more than that.

        Examples:
            >>> features = {"x": fl.FixedLenFeature([2], "int64", [1, 2])}
            >>> list(fl.from_rows([b""]).parse_example(features))
            [{'x': array([1, 2])}]
        """
        specs = None if features is None else feature_items("features", features)
        if specs is not None:
            example_parser(specs)  # so that a spec which only JSON can have is an error here
        return self._then(steps.Parse(specs, _optional_key("key", key)))

    def parse_json(self, features: Features | None = None, *, key: str | None = None) -> "Stream":
        """`parse_example` for JSON objects. Features are keyed by path, and null is missing.

        "a/b" is "b" inside "a", or inside each object of the list "a". Where one of those objects
        has no value, the list has "" or NaN; for int64 that is an error. Without `features`, it
        gives what `json.loads` does.

        Args:
            features: A spec for each key path.
            key: As for `parse_example`.

        Examples:
            >>> lines = fl.from_rows(['{"user": {"name": "a"}}'])
            >>> list(lines.parse_json({"user/name": fl.FixedLenFeature([], "text")}))
            [{'user/name': 'a'}]
        """
        if features is None:
            return self._then(maps.LoadJson(json.loads, Fields((_optional_key("key", key),))))
        specs = feature_items("features", features)
        return self._then(steps.ParseJson(specs, _optional_key("key", key)))

    def parse_sequence_example(
        self, context_features: Features | None = None, sequence_features: Features | None = None
    ) -> "Stream":
        """Parses each element as a SequenceExample, into one dict of the context and the lists.

        Args:
            context_features: A spec for each key of the context.
            sequence_features: A `FixedLenSequenceFeature` or `VarLenFeature` for each list.

        Examples:
            >>> steps = {"reward": fl.FixedLenSequenceFeature([], "float32", allow_missing=True)}
            >>> next(iter(fl.from_rows([b""]).parse_sequence_example(None, steps)))["reward"].shape
            (0,)
        """
        context, lists = sequence_specs(context_features, sequence_features)
        if clashes := dict(context or ()).keys() & dict(lists or ()).keys():
            raise ValueError(f"context_features and sequence_features share {sorted(clashes)}")
        return self._then(steps.ParseSequence(context, lists))

    def map(
        self,
        *fns: Callable[[Any], Any],
        key: _Keys | None = None,
        masks: _Keys = (),
        follow: Mapping[str, Follower] | None = None,
        into: _Keys | None = None,
    ) -> "Stream":
        """Applies ops or Python callables in turn to the element, or to the value at each `key`.

        After `batch`, an image op takes each row by itself, and other ops see the whole batch.

        Args:
            *fns: The ops and callables.
            key: A key path, or several. An op draws alike for all of them.
            masks: Short for `follow` with `ops.Mask()` for each of these keys.
            follow: An `ops.Mask`, `ops.Boxes` or `ops.Keypoints` for each key that is to go through
                the ops' geometry of the image at the first `key`. Such a map takes no callables.
            into: A new key for the result of each `key`, whose value then stays as it was.

        Examples:
            >>> list(fl.from_rows({"text": ["a b"]}).map(str.upper, key="text", into="loud"))
            [{'text': 'a b', 'loud': 'A B'}]
        """
        if not fns:
            raise TypeError("map needs at least one op or callable")
        for function in fns:
            check.function("each argument of map", function)
            if isinstance(function, type) and function.__module__.startswith("feedline.ops"):
                raise TypeError(f"map needs an op, not its class: write {function.__name__}(...)")
        mask_keys = check.key_paths("masks", masks)
        keys = _targets(key, mask_keys)
        copied: tuple[str, ...] = ()
        if into is not None:
            copied, keys = keys, _targets(into, mask_keys)
            if len(keys) != len(copied) or "" in keys:
                raise ValueError(f"into must have one new key for each key, got {list(keys)}")
        followers = checked_followers(follow, mask_keys, keys)
        if followers:
            require_followable(fns)
        maps.check_order(fns, self._node, (copied or keys)[0])
        return self._then(maps.Map(fns, Fields(keys, followers), copied))

    def random_map(
        self, fn: Callable[[Any, "Generator"], Any], key: _Keys | None = None
    ) -> "Stream":
        """Calls `fn(x, rng)` with that element's own `numpy.random.Generator`.

        Args:
            fn: Takes the value and the generator.
            key: The key path of the value; by default it is the whole element.

        Examples:
            >>> noisy = fl.from_rows([0.0, 0.0], seed=0).random_map(lambda x, rng: x + rng.normal())
            >>> list(noisy) == list(noisy)
            True
        """
        check.function("fn", fn)
        return self._then(maps.RandomMap(fn, Fields(_targets(key, ()))))

    def select(self, *keys: str) -> "Stream":
        """Keeps only the values at these key paths, of each element or batch.

        Args:
            *keys: Such as "label", or "image/bytes" for a value inside a dict.

        Examples:
            >>> list(fl.from_rows({"text": ["a"], "url": ["b"]}).select("text"))
            [{'text': 'a'}]
        """
        if not keys:
            raise TypeError("select needs at least one key")
        paths = tuple(check.key_path("each argument of select", key) for key in keys)
        return self._then(steps.SelectKeys(paths))

    def rename(self, keys: Mapping[str, str]) -> "Stream":
        """Moves the value at each key path `old` of `{new: old}` to the key `new`.

        Args:
            keys: `{new: old}`.

        Examples:
            >>> list(fl.from_rows({"txt": ["a"]}).rename({"text": "txt"}))
            [{'text': 'a'}]
        """
        if not isinstance(keys, Mapping):
            raise TypeError(f"keys must be a dict, as {{new: old}}; got {keys!r}")
        moves = tuple(
            (check.key_path("each key", new), check.key_path("each key", keys[new])) for new in keys
        )
        if not all(old for _, old in moves):
            raise ValueError("rename cannot move the whole element")
        return self._then(steps.Rename(moves))

    def stack(self, keys: Mapping[str, Sequence[str]]) -> "Stream":
        """Replaces the key paths of each `{new: keys}` by one array with a new last axis.

        They must have one shape. Dtypes are joined as in NumPy, but no integer is rounded.

        Args:
            keys: `{new: keys}`.

        Examples:
            >>> list(fl.from_rows({"x": [1], "y": [2]}).stack({"point": ["x", "y"]}))
            [{'point': array([1, 2])}]
        """
        if not isinstance(keys, Mapping) or not keys:
            raise TypeError(f"keys must be a dict, as {{new: [key, ...]}}; got {keys!r}")
        groups = tuple(
            (check.key_path("each new key", new), check.key_paths("each list of keys", keys[new]))
            for new in keys
        )
        if not all(new and old and all(old) for new, old in groups):
            raise ValueError(f"stack needs a new key, and at least one key for each; got {keys!r}")
        return self._then(steps.StackKeys(groups))

    def with_source(self, key: str = "source") -> "Stream":
        """Adds `{"path", "record"}` of the record that each dict came from, at `key`.

        Args:
            key: The new key.

        Examples:
            >>> print(list(fl.from_rows({"text": ["a", "b"]}).with_source())[1]["source"]["record"])
            1
        """
        traits = self._node.traits
        if traits.batched or not (traits.has_origins or traits.live):
            raise ValueError(
                "with_source must come before a stage that joins records, such as batch or pack"
            )
        return self._then(steps.WithSource(check.key_path("key", key)))

    def filter(self, fn: Callable[[Any], Any]) -> "Stream":
        """Keeps the elements for which `fn` is true.

        Args:
            fn: Takes an element.

        Examples:
            >>> list(fl.from_rows(["a", "", "b"]).filter(len))
            ['a', 'b']
        """
        check.function("fn", fn)
        return self._then(filters.Filter(fn))

    def flat_map(self, fn: Callable[[Any], Iterable[Any]]) -> "Stream":
        """Replaces each element by all that `fn` gives for it, which is taken as it comes.

        Args:
            fn: Takes an element, and returns an iterable.

        Examples:
            >>> list(fl.from_rows(["a b", "c"]).flat_map(str.split))
            ['a', 'b', 'c']
        """
        check.function("fn", fn)
        return self._then(filters.FlatMap(fn))

    def unbatch(self, only: str | None = None) -> "Stream":
        """Splits each element along its first axis.

        Args:
            only: The key path of a subtree to split, in which case the rest is dropped.

        Examples:
            >>> list(fl.from_rows(list("abc")).batch(2).unbatch())
            ['a', 'b', 'c']
        """
        return self._then(filters.Unbatch(_optional_key("only", only)))

    def skip_errors(self, limit: int | None = 100) -> "Stream":
        """Drops elements that failed, and goes on after damage at the next sound record or file.

        Each is counted in `stats()` and logged to the "feedline" logger. Trouble with the machine
        or a server is always raised, since the data may be sound. So are `NameError`,
        `AttributeError`, a changed file, and having kept nothing. After `batch`, a bad row is
        dropped alone.

        Args:
            limit: One more than this in an epoch of one source is raised; with None, none is.

        Examples:
            >>> list(fl.from_rows(['"a"', "{", '"b"']).parse_json().skip_errors())
            ['a', 'b']
        """
        return self._then(filters.SkipErrors(check.optional_integer("limit", limit)))

    def shuffle(self, min_after_dequeue: int) -> "Stream":
        """Draws at random from a pool of that many elements.

        Args:
            min_after_dequeue: The size of the pool.

        Examples:
            >>> list(fl.from_rows(list("abcde"), seed=0).shuffle(3))
            ['b', 'c', 'a', 'd', 'e']
        """
        size = check.integer("min_after_dequeue", min_after_dequeue, most=2**48)
        return self._then(order.Shuffle(size))

    @idioms.explains_foreign_arguments
    def batch(
        self,
        batch_size: int,
        *,
        remainder: str = "keep",
        dynamic_pad: bool = False,
        ragged: _Keys = (),
        pad_value: PadValue = 0,
        pad_side: str = "right",
        collate: _Collate | None = None,
    ) -> "Stream":
        """Stacks consecutive elements.

        Args:
            batch_size: The rows of a batch.
            remainder: Whether to "keep" a last, short batch, "drop" it, or "pad" it by repeating
                its last row. Padding needs dicts, and adds a bool entry "valid" to every batch.
            dynamic_pad: Pads unequal shapes, and lists of any length, with `pad_value` or "".
            ragged: Keys to batch as `Ragged`, as the values of a `VarLenFeature` and Arrow's lists
                are without `dynamic_pad`.
            pad_value: A number, or a dict of them by key, where other keys get 0.
            pad_side: "right" or "left", for the first axis of a row. Others are padded at the end.
            collate: Makes the batch in place of all that. It gets the list of rows as they are,
                and what it returns is not converted.

        Examples:
            >>> next(iter(fl.from_rows([[1], [2, 3]]).batch(2, dynamic_pad=True))).tolist()
            [[1, 0], [2, 3]]
        """
        stage = batches.Batch(
            check.integer("batch_size", batch_size, 1),
            check.choice("remainder", remainder, batches.REMAINDERS),
            checked_dynamic_pad(dynamic_pad),
            check.key_paths("ragged", ragged),
            checked_pad_value(pad_value),
            checked_pad_side(pad_side),
            collate is not None,
        )
        return self._then(stage)._collated(collate, stage.dynamic_pad or bool(stage.ragged))

    @idioms.explains_foreign_arguments
    def shuffle_batch(
        self,
        batch_size: int,
        *,
        min_after_dequeue: int,
        remainder: str = "keep",
        dynamic_pad: bool = False,
        ragged: _Keys = (),
        pad_value: PadValue = 0,
        pad_side: str = "right",
        collate: _Collate | None = None,
    ) -> "Stream":
        """`shuffle`, then `batch`.

        Args:
            batch_size: As for `batch`.
            min_after_dequeue: As for `shuffle`.
            remainder: As for `batch`.
            dynamic_pad: As for `batch`.
            ragged: As for `batch`.
            pad_value: As for `batch`.
            pad_side: As for `batch`.
            collate: As for `batch`.

        Examples:
            >>> list(fl.from_rows(range(4), seed=0).shuffle_batch(2, min_after_dequeue=3))
            [array([1, 2]), array([0, 3])]
        """
        return self.shuffle(min_after_dequeue).batch(
            batch_size,
            remainder=remainder,
            dynamic_pad=dynamic_pad,
            ragged=ragged,
            pad_value=pad_value,
            pad_side=pad_side,
            collate=collate,
        )

    @idioms.explains_foreign_arguments
    def bucket_by_length(
        self,
        key: str,
        boundaries: Sequence[float],
        batch_sizes: int | Sequence[int] | None = None,
        *,
        max_total: float | None = None,
        multiple_of: int = 1,
        pad_value: PadValue = 0,
        pad_side: str = "right",
        pad_to_boundary: bool = False,
        remainder: str = "keep",
        collate: _Collate | None = None,
    ) -> "Stream":
        """Makes padded batches of elements whose values at `key` have like lengths.

        A bucket that has waited 100,000 inputs goes out short.

        Args:
            key: The key path of a sequence, or of a number that is the length itself.
            boundaries: Bucket `i` takes the lengths below `boundaries[i]` that no earlier one does,
                and one more takes the rest.
            batch_sizes: A size for each bucket, or one for all.
            max_total: A batch takes as many rows as keep their number times the longest within
                this, and at most `batch_sizes`. A row that is too long for any batch is an error.
            multiple_of: Under `max_total`, what the rows of a batch divide by, unless it is short.
            pad_value: As for `batch`.
            pad_side: As for `batch`.
            pad_to_boundary: Pads `key`, ragged features and the keys in `pad_value` to the longest
                length that their bucket takes.
            remainder: What becomes of a short batch, as for `batch`. Under `max_total`, rows are
                dropped or added only as far as the next multiple.
            collate: As for `batch`.

        Examples:
            >>> rows = fl.from_rows([{"ids": [1] * n} for n in (1, 5, 2, 6)])
            >>> [batch["ids"].shape for batch in rows.bucket_by_length("ids", [3], 2)]
            [(2, 2), (2, 6)]
        """
        if batch_sizes is None and max_total is None:
            raise TypeError("bucket_by_length needs batch_sizes or max_total")
        multiple = check.integer("multiple_of", multiple_of, 1, 2**31)
        limits = bucketing.checked_boundaries(boundaries, pad_to_boundary)
        sizes = bucketing.checked_sizes(batch_sizes, len(limits) + 1, multiple)
        stage = batches.Bucket(
            _optional_key("key", key),
            limits,
            sizes,
            checked_pad_value(pad_value),
            bool(pad_to_boundary),
            check.choice("remainder", remainder, batches.REMAINDERS),
            checked_pad_side(pad_side),
            bucketing.checked_max_total(max_total, multiple, limits if pad_to_boundary else ()),
            multiple,
            collate is not None,
        )
        return self._then(stage)._collated(collate, stage.pad_to_boundary)

    def pack(
        self,
        key: _Keys,
        length: int,
        *,
        whole: bool = False,
        pad_value: PadValue = 0,
        overlap: int = 0,
        too_long: str = "split",
    ) -> "Stream":
        """Joins the sequences at `key` into rows `{key, "segment_ids", "positions"}` of `length`.

        Sequences run on across rows. In each row, segment ids count from 1 and each segment's
        positions from 0. Both are 0 in padding. Other keys are dropped.

        Args:
            key: One, or several whose sequences have equal lengths.
            length: That of a row.
            whole: Splits only a sequence that is longer than a row. Each goes to the best fitting
                of 64 open rows, which leave after at most 10,000 inputs.
            pad_value: As for `batch`.
            overlap: A row starts with so many of the last values of the one before.
            too_long: With `whole`, whether to "split" a sequence that is longer than a row, "trim"
                it to its start, or "drop" it.

        Examples:
            >>> row = next(iter(fl.from_rows([{"ids": [1, 2]}, {"ids": [3]}]).pack("ids", 4)))
            >>> row["ids"], row["segment_ids"]
            (array([1, 2, 3, 0]), array([1, 1, 2, 0], dtype=int32))
        """
        keys = check.key_paths("key", key)
        if not keys or len(set(keys)) < len(keys):
            raise ValueError(f"key must name each key once, got {list(keys)}")
        if added := sorted({"segment_ids", "positions"}.intersection(keys)):
            raise ValueError(f"key cannot be {added[0]!r}, which pack adds")
        size = check.integer("length", length, 1, 2**31 - 1)
        repeated = check.integer("overlap", overlap, 0, size - 1)
        if whole and repeated:
            raise ValueError("overlap cannot go with whole=True, whose rows do not run on")
        if check.choice("too_long", too_long, batches.TOO_LONG) != "split" and not whole:
            raise ValueError(f"too_long={too_long!r} needs whole=True; otherwise sequences run on")
        padding = checked_pad_value(pad_value)
        if isinstance(padding, Mapping) and (unknown := sorted(padding.keys() - keys)):
            raise ValueError(f"pad_value has the key {unknown[0]!r}, which is not packed")
        return self._then(batches.Pack(keys, size, padding, bool(whole), repeated, too_long))

    def mix_up(
        self,
        key: str,
        label: str,
        *,
        num_classes: int,
        mixup: float = 0.8,
        cutmix: float = 1.0,
        smoothing: float = 0.1,
        channels_first: bool = False,
    ) -> "Stream":
        """Mixes rows `2i` and `2i + 1` of each batch of images, by MixUp or CutMix.

        The integer labels become float32 `[n, num_classes]`. An odd last row stays unmixed.

        Args:
            key: The key path of the images.
            label: That of the labels.
            num_classes: How many classes there are.
            mixup: The alpha of MixUp's Beta distribution. 0 turns it off.
            cutmix: The same for CutMix. If both are on, each pair takes either with equal chance.
            smoothing: The share of each label that is spread over all classes.
            channels_first: Whether an image is [channels, height, width].

        Examples:
            >>> rows = fl.from_rows({"image": np.zeros((4, 8, 8, 3), "float32"), "label": range(4)})
            >>> next(iter(rows.batch(4).mix_up("image", "label", num_classes=9)))["label"].shape
            (4, 9)
        """
        if not self._node.traits.batched:
            raise ValueError("mix_up must follow a batch")
        if isinstance(split := self._node.stage, batches.SplitBatches):
            # Ahead of the split, its draws are the same on any number of ranks.
            mixed = Stream(self._node.inputs[0]).mix_up(
                key,
                label,
                num_classes=num_classes,
                mixup=mixup,
                cutmix=cutmix,
                smoothing=smoothing,
                channels_first=channels_first,
            )
            return mixed.split_batches(split.index, split.count)
        if check.key_path("key", key) == check.key_path("label", label):
            raise ValueError(f"key and label must differ, got {key!r} for both")
        self._unsplit("mix_up")
        stage = steps.MixUp(
            key,
            label,
            check.integer("num_classes", num_classes, 1, 2**31),
            number("mixup", mixup, 0),
            number("cutmix", cutmix, 0),
            number("smoothing", smoothing, 0, 1),
            bool(channels_first),
        )
        return self._then(stage)

    def take(self, n: int) -> "Stream":
        """The first `n` elements. Of an endless stream, each pass of a loader gets the next `n`.

        Args:
            n: How many to give.

        Examples:
            >>> list(fl.from_rows(list("abc"), num_epochs=None).take(4))
            ['a', 'b', 'c', 'a']
        """
        return self._then(order.Take(check.integer("n", n)))

    def skip(self, n: int) -> "Stream":
        """All but the first `n` elements, which are not decoded.

        Args:
            n: How many to pass over.

        Examples:
            >>> list(fl.from_rows(list("abc")).skip(2))
            ['c']
        """
        traits = self._node.traits
        if check.integer("n", n) and traits.reshuffled and not traits.repeatable:
            raise ValueError(
                "skip follows a shuffle without a seed, so it would pass over other elements each "
                "time, and not those that take gives. To hold some out, use fl.split"
            )
        return self._then(order.Skip(check.integer("n", n)))

    def shard(self, index: int, count: int) -> "Stream":
        """Every `count`-th element, from the `index`-th on. Shards may differ in length.

        Args:
            index: This rank, from 0.
            count: How many ranks there are.

        Examples:
            >>> list(fl.from_rows(list("abcde")).shard(1, 2))
            ['b', 'd']
        """
        index, count = check.share(index, count)
        traits = self._require_repeatable("shard")._node.traits
        if traits.file_names is not None and traits.file_names < count:
            raise ValueError(
                f"{traits.file_names} file names cannot be sharded {count} ways; "
                "shard the records instead, after read"
            )
        if count > 1 and traits.length is not None and traits.length < count:
            raise ValueError(f"{traits.length} elements in {count} shards would leave some empty")
        self._unsplit("shard")
        return self._then(order.Shard(index, count))

    def split_batches(self, index: int, count: int) -> "Stream":
        """This rank's equal share of the rows of every batch, so all ranks take as many steps.

        A saved state loads under any `index` and `count`. Only maps, `take` and `skip` may follow.
        After `lanes`, a rank runs only its own of them, and its state has only those.

        Args:
            index: This rank, from 0.
            count: How many ranks there are.

        Examples:
            >>> list(fl.from_rows(range(8)).batch(4, remainder="drop").split_batches(1, 2))
            [array([2, 3]), array([6, 7])]
        """
        index, count = check.share(index, count)
        traits = self._require_repeatable("split_batches")._unsplit("split_batches").traits
        if traits.collated and not traits.sharded:
            listed, later = maps.ahead_of_collate(self._node, "split_batches")
            node = Stream(listed).split_batches(index, count)._node
            for stage in later:
                node = Node(stage, node)
            return Stream(node)
        if traits.laned:
            _check_division_of_lanes(self._node, count)
        if traits.sharded:
            raise ValueError("split_batches cannot follow shard: all ranks must see every batch")
        _check_division_of_rows(traits, count)
        return self._then(batches.SplitBatches(index, count))

    def from_epoch(self, n: int) -> "Stream":
        """The same stream with its sources starting at epoch `n`, for as many epochs as before.

        Args:
            n: The epoch, from 0.

        Examples:
            >>> two = list(fl.from_rows(range(9), shuffle=True, seed=0, num_epochs=2))
            >>> list(fl.from_rows(range(9), shuffle=True, seed=0).from_epoch(1)) == two[9:]
            True
        """
        epoch = check.integer("n", n, most=2**31)
        return Stream(self._node.with_stages(lambda stage: stage.starting_at(epoch, False)))

    def collect(self, **start_options: Any) -> "RowSet[Any]":
        """Runs the stream to its end, and keeps the elements in memory as a row set.

        Args:
            **start_options: For `start`.

        Examples:
            >>> cached = fl.from_rows(["a", "b"]).map(str.upper).collect()
            >>> list(fl.from_rows(cached, num_epochs=2))
            ['A', 'B', 'A', 'B']
        """
        from feedline._sources.datasets import CollectedRows

        if self._node.traits.endless:
            raise ValueError("collect needs a stream that ends; give it num_epochs, or use take")
        with self.start(**start_options) as feed:
            return CollectedRows(feed)

    @idioms.explains_foreign_arguments
    def start(
        self,
        *,
        num_threads: int | None = None,
        prefetch: int | None = None,
        memory_limit: int | None = None,
        state: dict[str, Any] | None = None,
        num_processes: int | None = None,
        strict: bool = True,
        disk_cache: Path | None = None,
        disk_cache_limit: int | None = None,
        workers: "Workers | None" = None,
    ) -> Feed:
        """Starts the threads. None of the first three arguments changes the output.

        Args:
            num_threads: Workers. By default, this process's share of the CPUs that it may use.
            prefetch: Batches to keep ready, beyond those that keep the workers busy; 2 by default.
            memory_limit: Bytes for all that the feed holds. By default, this process's share of
                half the memory that it may use.
            state: What `Feed.state_dict` gave, to go on from there.
            num_processes: Runs callables and data sets in so many worker processes. Each call there
                finds the global generators of `random`, NumPy and PyTorch seeded from its element.
                By default the output is the same, and only data sets and callables that draw go
                there. With 0, all stays in this process, where such draws do not repeat.
            strict: If False, `state` may be from a plan with another `take`, `num_epochs`, batch
                size, weights or last maps, or without a mixed stream or a `skip_errors`. The
                contents of the data may have been edited too.
            disk_cache: A folder that keeps what is fetched from stores, for other ranks and later
                feeds. It never changes the output, and any trouble with it is only a miss.
            disk_cache_limit: Bytes for that cache. By default, half of the free space.
            workers: A `feedline.ray.Workers`, whose actors then do the work, each with the
                threads, processes and memory given here. It changes neither output nor state.

        Examples:
            >>> with fl.from_rows(["a", "b"]).start(num_threads=2) as feed:
            ...     next(feed)
            'a'
        """
        options = Options.checked(
            num_threads, prefetch, memory_limit, num_processes, disk_cache, disk_cache_limit
        )
        arguments = self._node, options, state, bool(strict), self._rules, self._workers
        if workers is None:
            return Feed(*arguments)
        if not isinstance(workers, getattr(sys.modules.get("feedline.ray"), "Workers", ())):
            raise TypeError(
                f"workers must be a feedline.ray.Workers, got {workers!r}. On this machine, "
                "pass num_threads for ops, or num_processes for Python code"
            )
        from feedline._run.actors.feed import ActorFeed

        return ActorFeed(workers, num_threads, *arguments)

    def __iter__(self) -> Feed:
        return self.start()

    def __len__(self) -> int:
        traits = self._node.traits
        if traits.length is None:
            why = "is endless" if traits.endless else "must be read to know its length"
            raise TypeError(f"this stream {why}")
        return traits.length

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Stream {' > '.join(stage.display_name() for stage in self._node.stages())}>"

    if not TYPE_CHECKING:  # which would otherwise take any name for valid

        def __getattr__(self, name: str) -> Any:
            if name in idioms.METHODS:
                raise AttributeError(f"a Stream has no {name}; {idioms.METHODS[name]}")
            return object.__getattribute__(self, name)

    def _then(self, stage: Stage) -> "Stream":
        is_one_for_one = isinstance(stage, steps.Steps | order.Slice)
        return Stream(Node(stage, self._node if is_one_for_one else self._unsplit(stage.kind)))

    def _collated(self, collate: _Collate | None, asks_for_padding: bool) -> "Stream":
        """This stream ends in a batch or in buckets."""
        if collate is None:
            return self
        check.function("collate", collate)
        stage = self._node.stage
        assert isinstance(stage, batches.Batch | batches.Bucket)
        if asks_for_padding or stage.pad_value not in (0, {}) or stage.pad_side != "right":
            raise ValueError("collate joins the rows itself, so it must do any padding too")
        return self._then(maps.Collate(collate, adds_valid=stage.remainder == "pad"))

    def _unsplit(self, method: str) -> Node:
        if self._node.traits.split:
            raise ValueError(f"only maps, take and skip may follow split_batches, not {method}")
        return self._node

    def _require_repeatable(self, method: str) -> "Stream":
        if not self._node.traits.repeatable:
            raise ValueError(
                f"{method} follows a shuffle or other random choice without a seed, so the ranks "
                "would overlap; give each source the same seed on every rank"
            )
        return self


def _check_division_of_rows(traits: Traits, count: int) -> None:
    rows = traits.rows_divisor
    if rows is None:
        raise ValueError("split_batches must follow a batch with remainder='drop' or 'pad'")
    needed = 2 * count if traits.paired and count > 1 else count
    if traits.full_batches is None and rows % needed:
        raise ValueError(
            f"the batches have several sizes, which must all divide by {needed}; "
            f"choose such batch sizes, or with max_total pass multiple_of={needed}"
        )
    if rows % count:
        raise ValueError(f"the batch size {rows} does not divide by {count}")
    if traits.paired and count > 1 and rows // count % 2:
        raise ValueError(
            f"mix_up pairs rows, so each rank's share must be even; {rows} rows "
            f"on {count} ranks are {rows // count} each"
        )


def _check_division_of_lanes(node: Node, count: int) -> None:
    while order.is_run(node.stage):
        node = node.inputs[0]
    if not isinstance(node.stage, joins.Lanes):
        raise ValueError(
            "only take and skip may stand between lanes and split_batches, "
            f"not {node.stage.display_name()}; move it into the lanes"
        )
    if len(node.inputs) % count:
        raise ValueError(f"{len(node.inputs)} lanes do not divide among {count} ranks")
    if node.traits.full_batches is None:
        raise ValueError(
            "to be split, all lanes need one batch size, and remainder='drop' or 'pad'"
        )
    lengths = {lane.traits.length for lane in node.inputs}
    if not node.traits.endless and (None in lengths or len(lengths) > 1):
        raise ValueError(
            "to be split, lanes must be endless or of one known length, or some ranks would stop "
            "early; give the sources num_epochs=None, and end the stream with take"
        )


def _optional_key(name: str, key: str | None) -> str:
    return "" if key is None else check.key_path(name, key)


def _targets(key: _Keys | None, masks: tuple[str, ...]) -> tuple[str, ...]:
    keys = ("",) if key is None else check.key_paths("key", key)
    if not keys or len({*keys, *masks}) < len(keys) + len(masks):
        raise ValueError(f"key and masks must name each key once, got {[*keys, *masks]}")
    return keys
